package batch

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// The depth of some strings' content is the number of low bits in which its bytes may
// differ: 4 for digits, 5 for letters of one case. Its alphabet is a byte with the high
// bits that they share, then a one, then zeros.
//
// At depth 8 the content is stored as it came. Otherwise each group of 8 little-endian
// words is packed into depth words, and what is left of the last group stays whole:
//
//	words 0 to 3   in each byte, the low half of word i's byte, and above it that of word i+4's
//	words 4 and 5  that bit of every byte, with word i's rotated left by i
const (
	minPackedDepth = 4
	maxPackedDepth = 6 // saving one bit in eight is not worth the time
	plainDepth     = 8

	groupBytes = 64
	eachByte   = 0x0101010101010101
	lowHalves  = 0x0F * eachByte
)

type group [groupBytes]byte

func (g *group) word(i int) uint64 { return binary.LittleEndian.Uint64(g[8*i:]) }

func (g *group) setWord(i int, word uint64) { binary.LittleEndian.PutUint64(g[8*i:], word) }

func contentDepth(content []byte) int {
	if len(content) < groupBytes {
		return plainDepth
	}
	const tooDeep = (0xFF << maxPackedDepth & 0xFF) * eachByte
	first, differing := uint64(content[0])*eachByte, uint64(0)
	for ; len(content) >= groupBytes; content = content[groupBytes:] {
		g := (*group)(content)
		differing |= (g.word(0) ^ first) | (g.word(1) ^ first) | (g.word(2) ^ first) | (g.word(3) ^ first) |
			(g.word(4) ^ first) | (g.word(5) ^ first) | (g.word(6) ^ first) | (g.word(7) ^ first)
		if differing&tooDeep != 0 {
			return plainDepth
		}
	}
	differing |= differing >> 32
	differing |= differing >> 16
	return max(minPackedDepth, bits.Len8(byte(differing|differing>>8)))
}

// packContent packs content in place, and returns its alphabet and its new size.
func packContent(content []byte) (alphabet byte, size int) {
	depth := contentDepth(content)
	if alphabet = 1 << (depth - 1); depth == plainDepth {
		return alphabet, len(content)
	}
	alphabet |= content[0] >> depth << depth
	size = len(content) / groupBytes * 8 * depth
	packGroups(content, depth)
	return alphabet, size + copy(content[size:], content[len(content)&^(groupBytes-1):])
}

// packGroups packs the whole groups of content. Each is read before any of it is overwritten.
func packGroups(content []byte, depth int) {
	for at, end := 0, 0; at+groupBytes <= len(content); at, end = at+groupBytes, end+8*depth {
		from, to := (*group)(content[at:at+groupBytes]), (*group)(content[end:end+groupBytes])
		var high [maxPackedDepth - minPackedDepth]uint64
		for i, mask := 0, uint64(eachByte<<minPackedDepth); i < depth-minPackedDepth; i, mask = i+1, mask<<1 {
			high[i] = from.word(0)&mask | bits.RotateLeft64(from.word(1)&mask, 1) |
				bits.RotateLeft64(from.word(2)&mask, 2) | bits.RotateLeft64(from.word(3)&mask, 3) |
				bits.RotateLeft64(from.word(4)&mask, 4) | bits.RotateLeft64(from.word(5)&mask, 5) |
				bits.RotateLeft64(from.word(6)&mask, 6) | bits.RotateLeft64(from.word(7)&mask, 7)
		}
		to.setWord(0, from.word(0)&lowHalves|from.word(4)&lowHalves<<4)
		to.setWord(1, from.word(1)&lowHalves|from.word(5)&lowHalves<<4)
		to.setWord(2, from.word(2)&lowHalves|from.word(6)&lowHalves<<4)
		to.setWord(3, from.word(3)&lowHalves|from.word(7)&lowHalves<<4)
		// Words beyond the depth are overwritten next.
		to.setWord(4, high[0])
		to.setWord(5, high[1])
	}
}

// content reads size bytes, which it copies.
func (r *blockReader) content(alphabet byte, size int) []byte {
	depth := bits.TrailingZeros8(alphabet) + 1
	if depth == plainDepth {
		return bytes.Clone(r.take(size))
	}
	packed := r.take(size/groupBytes*8*depth + size%groupBytes)
	if !r.require(minPackedDepth <= depth && depth <= maxPackedDepth) {
		return nil
	}
	content, shared := make([]byte, size), uint64(alphabet&(alphabet-1))*eachByte
	rest := content
	for ; len(rest) >= groupBytes; rest, packed = rest[groupBytes:], packed[8*depth:] {
		unpackGroup((*group)(rest), packed[:8*depth], shared)
	}
	copy(rest, packed)
	return content
}

func unpackGroup(to *group, packed []byte, shared uint64) {
	fifth, sixth := loadWord(packed, 8*4), loadWord(packed, min(8*5, len(packed)))
	high := func(i int) uint64 {
		return shared | bits.RotateLeft64(fifth, -i)&(eachByte<<4) | bits.RotateLeft64(sixth, -i)&(eachByte<<5)
	}
	for i := range 4 {
		halves := binary.LittleEndian.Uint64(packed[8*i:])
		to.setWord(i, halves&lowHalves|high(i))
		to.setWord(i+4, halves>>4&lowHalves|high(i+4))
	}
}
