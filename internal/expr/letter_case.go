package expr

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"

	"ebb/internal/batch"
)

const (
	eachByte uint64 = 0x0101010101010101
	highBits        = 0x80 * eachByte
)

// letterCase is a case that text can be changed to. In ASCII that flips the 26 letters from first on.
type letterCase struct {
	first  byte
	change func(rune) rune
}

var (
	lowerCase = letterCase{'A', unicode.ToLower}
	upperCase = letterCase{'a', unicode.ToUpper}
)

// kernel changes a whole batch at once, if it is ASCII.
func (l letterCase) kernel(c *call) (batch.Vector, error) {
	out := batch.NewVector(c.result, c.rows)
	if out.AppendVector(&c.args[0]); l.flipASCII(out.Data) {
		return out, c.checkSize(len(out.Data))
	}
	return bytesKernel(func(dst []byte, c *call) ([]byte, error) { return l.append(dst, c.bytes(0)), nil })(c)
}

func (l letterCase) append(dst, text []byte) []byte {
	if grown := append(dst, text...); l.flipASCII(grown[len(dst):]) {
		return grown
	}
	for _, r := range string(text) {
		dst = utf8.AppendRune(dst, l.change(r))
	}
	return dst
}

// flipASCII changes text in place, and reports whether it was ASCII. If not, it is left garbled.
func (l letterCase) flipASCII(text []byte) bool {
	var seen uint64
	flip := func(word uint64) uint64 {
		seen |= word
		fromFirst := word + uint64(0x80-l.first)*eachByte
		return word ^ fromFirst&^(fromFirst-26*eachByte)&highBits>>2
	}
	for ; len(text) >= 8; text = text[8:] {
		binary.LittleEndian.PutUint64(text, flip(binary.LittleEndian.Uint64(text)))
	}
	for i, b := range text {
		text[i] = byte(flip(uint64(b)))
	}
	return seen&highBits == 0
}
