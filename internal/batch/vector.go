package batch

import (
	"bytes"
	"slices"
	"unsafe"

	"ebb/sql/types"
)

// Vector is one column. Every type has the same shape, a word per row, so that
// moving rows about never copies strings or switches on a type.
//
// The zero Vector stands for a column that nobody asked to be read.
type Vector struct {
	Type types.Type
	// Words holds each row's value or, for a bytes type, its Span in Data.
	// A NULL row's word is 0.
	Words []int64
	// Nulls marks the NULL rows. It is nil or as long as Words.
	Nulls []bool
	// Data may be shared between vectors and may hold bytes that no row uses.
	Data []byte
}

// MaxValueBytes bounds one value, so that spans fit their 32-bit halves.
const MaxValueBytes = 256 << 20

// Span is the word of a value that lies at Data[start:end].
func Span(start, end int) int64 { return int64(start)<<32 | int64(end-start) }

// NewVector returns an empty vector with room for the given number of rows.
func NewVector(t types.Type, rows int) Vector {
	return Vector{Type: t, Words: make([]int64, 0, rows)}
}

// Constant returns a vector that holds value in each of its rows.
func Constant(t types.Type, value types.Value, rows int) Vector {
	if value.Null {
		return Vector{Type: t, Words: make([]int64, rows), Nulls: slices.Repeat([]bool{true}, rows)}
	}
	word := value.Word
	if !t.IsWord() {
		word = Span(0, len(value.Bytes))
	}
	return Vector{Type: t, Words: slices.Repeat([]int64{word}, rows), Data: slices.Clip(value.Bytes)}
}

// Len returns the number of rows.
func (v *Vector) Len() int { return len(v.Words) }

// dataSize returns the bytes of Data that the rows use.
func (v *Vector) dataSize() (size int) {
	if !v.Type.IsWord() {
		for _, span := range v.Words {
			size += int(uint32(span))
		}
	}
	return size
}

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return v.Nulls != nil && v.Nulls[i] }

// Bytes returns row i of a bytes type, without copying it.
func (v *Vector) Bytes(i int) []byte {
	start := uint64(v.Words[i]) >> 32
	end := start + uint64(uint32(v.Words[i]))
	return v.Data[start:end:end]
}

// Floats returns Words seen as the float64 values that they hold.
func (v *Vector) Floats() []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(v.Words))), len(v.Words))
}

// SameWords reports whether all rows have one word. It compares many at a time.
func (v *Vector) SameWords() bool {
	words := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v.Words))), 8*len(v.Words))
	return len(words) == 0 || bytes.Equal(words[8:], words[:len(words)-8])
}

// Value returns row i, without copying its bytes.
func (v *Vector) Value(i int) types.Value {
	switch {
	case v.IsNull(i):
		return types.Null
	case v.Type.IsWord():
		return types.Value{Word: v.Words[i]}
	}
	return types.Value{Bytes: v.Bytes(i)}
}

// AppendWord adds a row of a word type.
func (v *Vector) AppendWord(word int64) {
	v.Words = append(v.Words, word)
	if v.Nulls != nil {
		v.Nulls = append(v.Nulls, false)
	}
}

// AppendBytes adds a copy of value as a row of a bytes type.
func (v *Vector) AppendBytes(value []byte) { v.AppendData(append(v.Data, value...)) }

// AppendData adds a row that the caller has built in place by appending to
// Data, as in v.AppendData(strconv.AppendInt(v.Data, n, 10)).
func (v *Vector) AppendData(grown []byte) {
	v.AppendWord(Span(len(v.Data), len(grown)))
	v.Data = grown
}

// AppendNull adds a NULL row.
func (v *Vector) AppendNull() {
	if v.Nulls == nil {
		v.Nulls = make([]bool, len(v.Words), max(cap(v.Words), len(v.Words)+1))
	}
	v.Words = append(v.Words, 0)
	v.Nulls = append(v.Nulls, true)
}

// Append adds a copy of value.
func (v *Vector) Append(value types.Value) {
	switch {
	case value.Null:
		v.AppendNull()
	case v.Type.IsWord():
		v.AppendWord(value.Word)
	default:
		v.AppendBytes(value.Bytes)
	}
}

// AppendVector adds a copy of every row of from. Neighbours that share their bytes still do.
func (v *Vector) AppendVector(from *Vector) {
	first := v.Len()
	if from.Nulls != nil && (v.Nulls != nil || slices.Contains(from.Nulls, true)) {
		v.Nulls = append(append(v.Nulls, make([]bool, first-len(v.Nulls))...), from.Nulls...)
	} else if v.Nulls != nil {
		v.Nulls = append(v.Nulls, make([]bool, from.Len())...)
	}
	if v.Words = append(v.Words, from.Words...); v.Type.IsWord() {
		return
	}
	data, spans := v.Data, v.Words[first:]
	var original, copied int64
	for i, span := range spans {
		if span != original {
			start := len(data)
			data = append(data, spanBytes(from.Data, span)...)
			if original, copied = span, Span(start, len(data)); span == 0 {
				copied = 0 // it may be NULL
			}
		}
		spans[i] = copied
	}
	v.Data = data
}

// Take returns the given rows, in the given order. The result shares Data.
func (v *Vector) Take(rows []int32) Vector {
	return Vector{Type: v.Type, Words: take(v.Words, rows), Nulls: take(v.Nulls, rows), Data: slices.Clip(v.Data)}
}

// Slice returns rows [from, to), sharing all storage.
func (v *Vector) Slice(from, to int) Vector {
	return Vector{Type: v.Type, Words: slice(v.Words, from, to), Nulls: slice(v.Nulls, from, to), Data: slices.Clip(v.Data)}
}

// TrueRows returns the rows of a boolean vector that are true, not false or NULL.
func (v *Vector) TrueRows() []int32 {
	rows := make([]int32, len(v.Words)+1)
	n := 0
	for i, word := range v.Words {
		rows[n] = int32(i)
		n += int(word)
	}
	return rows[:n]
}

func take[T any](values []T, rows []int32) []T {
	if values == nil {
		return nil
	}
	taken := make([]T, len(rows))
	for i, row := range rows {
		taken[i] = values[row]
	}
	return taken
}

func slice[T any](values []T, from, to int) []T {
	if values == nil {
		return nil
	}
	return values[from:to:to]
}
