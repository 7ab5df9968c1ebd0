package batch

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
)

const (
	maxDictionarySlots = 1 << 13
	// After each dictionaryStride values, the search ends unless at least one
	// in dictionaryOdds so far was a repeat.
	dictionaryStride = 256
	dictionaryOdds   = 16
	// codeBits are the low bits of a slot.
	codeBits = MaxBlockRows - 1
)

// dictionary finds the repeats in a list of strings. A slot remembers only its
// latest entry, so a collision costs a second entry rather than a search.
type dictionary struct {
	slots   []uint64 // an entry's code, under the high bits of its hash
	entries []int64  // spans
	codes   []int64
}

// build reports whether entries and codes are the smaller form of spans.
func (d *dictionary) build(spans []int64, data []byte) bool {
	if len(spans) < 2 {
		return false
	}
	saved, confused := d.fill(spans, data, hashSamples)
	if confused {
		saved, _ = d.fill(spans, data, hashWhole)
	}
	return saved > len(spans)*byteWidth(int64(len(d.entries)-1))
}

// fill returns the bytes of the repeats, or 0 if it gives up. That is for lack of them,
// or because hash confuses too many strings.
func (d *dictionary) fill(spans []int64, data []byte, hash func(spans, hashes []int64, data []byte)) (saved int, confused bool) {
	d.slots = append(d.slots[:0], make([]uint64, min(maxDictionarySlots, 2<<bits.Len(uint(len(spans)))))...)
	d.codes = slices.Grow(d.codes[:0], len(spans))[:len(spans)]
	d.entries = slices.Grow(d.entries[:0], len(spans))
	mistakes := 0
	for from := 0; from < len(spans); from += dictionaryStride {
		if (from-len(d.entries))*dictionaryOdds < from {
			return 0, false
		}
		to := min(from+dictionaryStride, len(spans))
		spans, codes := spans[from:to], d.codes[from:to]
		// Whether a value is a repeat cannot be predicted, so no branch depends on it:
		// codes go by hash alone, and the repeats are compared afterwards.
		hash(spans, codes, data)
		var repeats [dictionaryStride]uint8
		for _, i := range d.assign(spans, codes, &repeats) {
			if value := spanBytes(data, spans[i]); bytes.Equal(spanBytes(data, d.entries[codes[i]]), value) {
				saved += len(value)
			} else {
				codes[i], d.entries, mistakes = int64(len(d.entries)), append(d.entries, spans[i]), mistakes+1
			}
		}
		if mistakes*dictionaryOdds > to {
			return 0, true
		}
	}
	return saved, false
}

func hashWhole(spans, hashes []int64, data []byte) {
	for i, span := range spans {
		hashes[i] = int64(xxh3.Hash(spanBytes(data, span)))
	}
}

// hashSamples reads the length and four words of each string, which is all of one up to
// 32 bytes. Unlike in hashWhole, no branch depends on the length.
func hashSamples(spans, hashes []int64, data []byte) {
	hashes = hashes[:len(spans)]
	for i, span := range spans {
		start, size := uint64(span)>>32, uint64(uint32(span))
		covered := max(size, 8)
		var a, b, c, d uint64
		if start+covered <= uint64(len(data)) {
			text, third := data[start:start+covered], (covered-6)/3
			a, b = binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[third:])
			c, d = binary.LittleEndian.Uint64(text[covered-8-third:]), binary.LittleEndian.Uint64(text[covered-8:])
		} else {
			a = loadWord(data, int(start))
			b, c, d = a, a, a
		}
		beyond := 8 * (covered - size)
		hashes[i] = int64(fold(a<<beyond^0xA0761D6478BD642F, b<<beyond^0xE7037ED1A0B428DB) ^ fold(c<<beyond^0x8EBC6AF09C88C6E3, d<<beyond^0x589965CC75374CC3+size))
	}
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// assign replaces each hash in codes by a code, and lists the values that got an old one.
func (d *dictionary) assign(spans, codes []int64, repeats *[dictionaryStride]uint8) []uint8 {
	const taken = 1 << 63 // no hash then matches an empty slot
	slots, entries := d.slots, d.entries[:cap(d.entries)]
	first, next := len(d.entries), len(d.entries)
	for i, hash := range codes {
		slot, high := &slots[hash&int64(len(slots)-1)], uint64(hash)&^codeBits|taken
		code, fresh := *slot^high, 0
		if code > codeBits {
			fresh = 1
		}
		code ^= (code ^ uint64(next)) & -uint64(fresh)
		*slot, codes[i] = high|code, int64(code)
		entries[next], repeats[uint8(i-(next-first))] = spans[i], uint8(i)
		next += fresh
	}
	d.entries = entries[:next]
	return repeats[:len(codes)-(next-first)]
}
