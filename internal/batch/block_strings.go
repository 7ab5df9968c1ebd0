package batch

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// A list of strings is their lengths and then their content, joined:
//
//	+----------+----------+---------+
//	| lengths  | alphabet | content |
//	| integers | 1 byte   |         |
//	+----------+----------+---------+
//
// The alphabet and the content are drawn in block_content.go.
//
// Strings that all start alike, as URLs and many ids do, have a 0 where the alphabet
// would be, then that prefix with its length as a uvarint, and then the alphabet and
// content of their remainders.
const (
	maxPrefixBytes = 255
	// minPrefixSaving is the fewest bytes that a prefix must save.
	minPrefixSaving = 64
)

func spanBytes(data []byte, span int64) []byte {
	return data[uint64(span)>>32:][:uint32(span)]
}

func (w *blockWriter) appendStrings(dst []byte, spans []int64, data []byte) []byte {
	w.lengths = slices.Grow(w.lengths[:0], len(spans))[:len(spans)]
	size, longest := 0, 0
	for i, span := range spans {
		w.lengths[i] = int64(uint32(span))
		size, longest = size+int(uint32(span)), max(longest, int(uint32(span)))
	}
	dst = w.appendIntegers(dst, w.lengths)
	prefix := sharedPrefix(spans, data)
	if prefix != nil {
		dst = append(binary.AppendUvarint(append(dst, 0), uint64(len(prefix))), prefix...)
	}
	alphabet := len(dst)
	dst = slices.Grow(append(dst, 0), size+longest)
	dst = appendRemainders(dst, spans, data, len(prefix), longest)
	dst[alphabet], size = packContent(dst[alphabet+1:])
	return dst[:alphabet+1+size]
}

// appendRemainders appends each string from a byte on. dst has room for the longest to spare.
func appendRemainders(dst []byte, spans []int64, data []byte, from, longest int) []byte {
	// A copy of varying length costs a mispredicted branch, which is worth copying this much too much.
	const evenBytes = 128
	least := min(longest-from, evenBytes)
	at, dst := len(dst), dst[:cap(dst)]
	for _, span := range spans {
		start, size := int(uint64(span)>>32)+from, int(uint32(span))-from
		copy(dst[at:], data[start:min(start+max(size, least), len(data))])
		at += size
	}
	return dst[:at]
}

// sharedPrefix returns what all the strings start with, or nil if that saves too little.
func sharedPrefix(spans []int64, data []byte) []byte {
	if len(spans) == 0 {
		return nil
	}
	prefix := spanBytes(data, spans[0])
	prefix = prefix[:min(len(prefix), maxPrefixBytes)]
	for _, span := range spans {
		for value := spanBytes(data, span); !bytes.HasPrefix(value, prefix); {
			prefix = prefix[:len(prefix)-1]
		}
		if len(prefix)*(len(spans)-1) < minPrefixSaving {
			return nil
		}
	}
	return prefix
}

// strings fills spans and returns the data that they point into.
func (r *blockReader) strings(spans []int64) []byte {
	r.integers(spans)
	size := 0
	for i, length := range spans {
		if !r.require(uint64(length) <= math.MaxUint32 && size <= math.MaxUint32) {
			return nil
		}
		spans[i] = Span(size, size+int(length))
		size += int(length)
	}
	alphabet := r.byte()
	if alphabet != 0 {
		return r.content(alphabet, size)
	}
	prefix := r.take(r.count(maxPrefixBytes))
	if !r.require(!slices.ContainsFunc(spans, func(span int64) bool { return int(uint32(span)) < len(prefix) })) {
		return nil
	}
	remainders := r.content(r.byte(), size-len(spans)*len(prefix))
	if r.damaged {
		return nil
	}
	data := make([]byte, 0, size)
	for _, span := range spans {
		n := int(uint32(span)) - len(prefix)
		data, remainders = append(append(data, prefix...), remainders[:n]...), remainders[n:]
	}
	return data
}

// codedStrings is strings for a column with a dictionary.
func (r *blockReader) codedStrings(spans []int64) []byte {
	entries := make([]int64, r.count(len(spans)))
	r.integers(spans)
	data := r.strings(entries)
	for i, code := range spans {
		if !r.require(uint64(code) < uint64(len(entries))) {
			return nil
		}
		spans[i] = entries[code]
	}
	return data
}
