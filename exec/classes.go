package exec

import (
	"bytes"
	"math/bits"
	"slices"

	"ebb/internal/batch"
)

// classes sorts the rows of a batch into classes that are the same, byte for byte,
// in some columns. Classes are numbered in the order of their first rows.
type classes struct {
	// class holds each row's class, and first each class's first row.
	class, first []int32

	slots   []int32
	varying []batch.Vector
	// sorted holds the rows class by class, and ends where each class's end.
	sorted, ends []int32
}

// Classes are worth finding if the first sampleRows have about sampleRepeats
// repeats, as they do when a full batch holds each class twice.
const sampleRows, sampleRepeats = 256, 16

// findFew is find that gives up unless the classes are far fewer than the rows.
func (c *classes) findFew(b *batch.Batch) bool {
	if sample := max(sampleRows, b.Len/16); b.Len > sample {
		if c.find(b.Slice(0, sample)); sample-len(c.first) < sample/(sampleRows/sampleRepeats) {
			return false
		}
	}
	return c.find(b) && len(c.first) <= b.Len*3/4
}

// find classes rows by all columns of b. It fails if hashes do not tell them apart.
func (c *classes) find(b *batch.Batch) bool {
	c.varying = slices.DeleteFunc(append(c.varying[:0], b.Columns...), isConstant)
	defer clear(c.varying)
	switch {
	case len(c.varying) == 0:
		c.class, c.first = resized(c.class, b.Len), append(c.first[:0], 0)
		clear(c.class)
	case len(c.varying) == 1 && c.varying[0].Type.IsWord() && c.varying[0].Nulls == nil:
		findEqual(c, c.varying[0].Words)
	default:
		findEqual(c, hashRows(b.WithColumns(c.varying)))
		return !slices.ContainsFunc(c.varying, c.differs)
	}
	return true
}

func isConstant(v batch.Vector) bool {
	if v.Nulls != nil {
		return false
	}
	if same := v.SameWords(); same || v.Type.IsWord() {
		return same
	}
	for row := 1; row < v.Len(); row++ {
		if v.Words[row] != v.Words[row-1] && !bytes.Equal(v.Bytes(row), v.Bytes(0)) {
			return false
		}
	}
	return true
}

// findEqual makes a class of each different word.
func findEqual[W int64 | uint64](c *classes, words []W) {
	width := bits.Len(uint(len(words)-1)) + 1
	slots, class, first := resized(c.slots, 1<<width), resized(c.class, len(words)), c.first[:0]
	clear(slots)
	for row, word := range words {
		at := int(uint64(word) * 0x9E3779B97F4A7C15 >> ((64 - width) & 63))
		for slots[at] != 0 && words[first[slots[at]-1]] != word {
			at = (at + 1) & (len(slots) - 1)
		}
		if slots[at] == 0 {
			first = append(first, int32(row))
			slots[at] = int32(len(first))
		}
		class[row] = slots[at] - 1
	}
	c.slots, c.class, c.first = slots, class, first
}

// differs reports whether different values have fallen into one class.
func (c *classes) differs(v batch.Vector) bool {
	isWord := v.Type.IsWord()
	for row, class := range c.class {
		first := int(c.first[class])
		if v.IsNull(row) != v.IsNull(first) || v.Words[row] != v.Words[first] && (isWord || !bytes.Equal(v.Bytes(row), v.Bytes(first))) {
			return true
		}
	}
	return false
}

// sortRows readies rowsOf.
func (c *classes) sortRows() {
	c.sorted, c.ends = resized(c.sorted, len(c.class)), resized(c.ends, len(c.first))
	clear(c.ends)
	for _, class := range c.class {
		c.ends[class]++
	}
	start := int32(0)
	for class, rows := range c.ends {
		c.ends[class], start = start, start+rows
	}
	for row, class := range c.class {
		c.sorted[c.ends[class]] = int32(row)
		c.ends[class]++
	}
}

// rowsOf returns the rows of a class, in order. The caller may reorder them.
func (c *classes) rowsOf(class int) []int32 {
	if class == 0 {
		return c.sorted[:c.ends[0]]
	}
	return c.sorted[c.ends[class-1]:c.ends[class]]
}

func resized[T any](buffer []T, length int) []T { return slices.Grow(buffer[:0], length)[:length] }
