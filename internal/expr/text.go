package expr

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// forStrings declares the functions that count characters in text and bytes in bytea.
const forStrings = " for text bytea"

func init() {
	define("||(T, T) T"+forStrings, func(dst []byte, c *call) ([]byte, error) {
		return append(append(dst, c.bytes(0)...), c.bytes(1)...), nil
	})
	define("||(text, anynonarray) text", callAs("||", types.Text, types.Text))
	define("||(anynonarray, text) text", callAs("||", types.Text, types.Text))
	define("concat(any...) text", func(dst []byte, c *call) ([]byte, error) { return concat(dst, c, 0, nil) }, takesNull, printsValues)
	define("concat_ws(text, any...) text", func(dst []byte, c *call) ([]byte, error) {
		if c.isNull(0) {
			return nil, errNull
		}
		return concat(dst, c, 1, c.bytes(0))
	}, takesNull, printsValues)

	characters := func(c *call) (int64, error) { return int64(c.length(c.bytes(0))), nil }
	define("length(T) int4"+forStrings, characters)
	define("char_length character_length(text) int4", characters)
	define("octet_length(T) int4"+forStrings+" bpchar", func(c *call) (int64, error) { return int64(len(c.bytes(0))), nil }, neverFails)
	define("bit_length(T) int4"+forStrings, func(c *call) (int64, error) { return c.fitInteger(8 * int64(len(c.bytes(0)))) })

	define("lower(text) text", lowerCase.kernel)
	define("upper(text) text", upperCase.kernel)
	define("initcap(text) text", capitalize)

	define("substr substring(T, int4) T"+forStrings, partOfFirst(func(c *call) ([]byte, error) {
		return c.skip(c.bytes(0), c.int(1)-1), nil
	}))
	define("substr substring(T, int4, int4) T"+forStrings, partOfFirst(substring))
	define("left(text, int4) text", partOfFirst(func(c *call) ([]byte, error) {
		text, count := c.bytes(0), c.int(1)
		if count < 0 {
			count += c.length(text)
		}
		return c.head(text, count), nil
	}))
	define("right(text, int4) text", partOfFirst(func(c *call) ([]byte, error) {
		text, count := c.bytes(0), c.int(1)
		if count >= 0 {
			count -= c.length(text)
		}
		return c.skip(text, -count), nil
	}))
	define("split_part(text, text, int4) text", partOfFirst(splitPart))
	for name, trim := range map[string]func([]byte, string) []byte{"btrim": bytes.Trim, "ltrim": bytes.TrimLeft, "rtrim": bytes.TrimRight} {
		define(name+"(text, text = ' ') text", partOfFirst(func(c *call) ([]byte, error) { return trim(c.bytes(0), c.string(1)), nil }))
		define(name+"(bytea, bytea) bytea", partOfFirst(trimBytes(name != "rtrim", name != "ltrim")))
	}

	define("position(T, T) int4"+forStrings, position)
	define("strpos(text, text) int4", position)
	define("starts_with ^@(text, text) bool", func(c *call) (bool, error) { return bytes.HasPrefix(c.bytes(0), c.bytes(1)), nil })

	define("overlay(T, T, int4) T"+forStrings, overlay)
	define("overlay(T, T, int4, int4) T"+forStrings, overlay)
	define("replace(text, text, text) text", replace)
	define("translate(text, text, text) text", translate)
	define("repeat(text, int4) text", func(dst []byte, c *call) ([]byte, error) { return c.appendRepeated(dst, c.bytes(0), c.int(1)) })
	define("lpad(text, int4, text = ' ') text", pad(true))
	define("rpad(text, int4, text = ' ') text", pad(false))
	define("reverse(text) text", func(dst []byte, c *call) ([]byte, error) {
		for text := c.bytes(0); len(text) > 0; {
			r, size := utf8.DecodeLastRune(text)
			dst, text = utf8.AppendRune(dst, r), text[:len(text)-size]
		}
		return dst, nil
	})
	define("ascii(text) int4", func(c *call) (int64, error) {
		r, size := utf8.DecodeRune(c.bytes(0))
		return int64(r) * bit(size > 0), nil
	})
	define("chr(int4) text", character)
}

func (c *call) countsBytes() bool { return c.typeOf(0).Kind == types.KindBytea }

// length counts the characters of text, or its bytes if the call is on bytea.
func (c *call) length(text []byte) int {
	if c.countsBytes() {
		return len(text)
	}
	return countCharacters(text)
}

func countCharacters(text []byte) int {
	count := 0
	for ; len(text) >= 8; text = text[8:] {
		// A byte that continues a character starts with the bits 10.
		word := binary.LittleEndian.Uint64(text)
		count += 8 - bits.OnesCount64(word&^(word<<1)&highBits)
	}
	for _, b := range text {
		count += int(bit(utf8.RuneStart(b)))
	}
	return count
}

// head returns as many of text's first count characters as there are.
func (c *call) head(text []byte, count int) []byte {
	if count >= len(text) || c.countsBytes() {
		return text[:max(0, min(count, len(text)))]
	}
	return text[:characterOffset(text, count)]
}

// characterOffset returns where text's first count characters end.
func characterOffset(text []byte, count int) int {
	for i, b := range text {
		if count -= int(bit(utf8.RuneStart(b))); count < 0 {
			return i
		}
	}
	return len(text)
}

// skip returns what follows head.
func (c *call) skip(text []byte, count int) []byte { return text[len(c.head(text, count)):] }

func negativeLength() error {
	return sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
}

func substring(c *call) ([]byte, error) {
	before, count := c.int(1)-1, c.int(2)
	if count < 0 {
		return nil, negativeLength()
	}
	return c.head(c.skip(c.bytes(0), before), count+min(before, 0)), nil
}

func overlay(dst []byte, c *call) ([]byte, error) {
	text, insert, before := c.bytes(0), c.bytes(1), c.int(2)-1
	count := c.length(insert)
	if len(c.args) > 3 {
		count = c.int(3)
	}
	switch {
	case before < 0:
		return nil, negativeLength()
	case before+count >= math.MaxInt32:
		return nil, types.OutOfRange(types.Int4)
	}
	return append(append(append(dst, c.head(text, before)...), insert...), c.skip(text, before+count)...), nil
}

func position(c *call) (int64, error) {
	at := bytes.Index(c.bytes(0), c.bytes(1))
	if at < 0 {
		return 0, nil
	}
	return int64(c.length(c.bytes(0)[:at]) + 1), nil
}

func concat(dst []byte, c *call, from int, separator []byte) ([]byte, error) {
	var pending []byte
	for i := from; i < len(c.args); i++ {
		if !c.isNull(i) {
			dst, pending = c.appendText(append(dst, pending...), i), separator
		}
		if err := c.checkSize(len(dst)); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func capitalize(dst []byte, c *call) ([]byte, error) {
	inWord := false
	for _, r := range c.string(0) {
		if inWord {
			r = unicode.ToLower(r)
		} else {
			r = unicode.ToUpper(r)
		}
		dst, inWord = utf8.AppendRune(dst, r), unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return dst, nil
}

func trimBytes(left, right bool) func(*call) ([]byte, error) {
	return func(c *call) ([]byte, error) {
		data, unwanted := c.bytes(0), c.bytes(1)
		for left && len(data) > 0 && slices.Contains(unwanted, data[0]) {
			data = data[1:]
		}
		for right && len(data) > 0 && slices.Contains(unwanted, data[len(data)-1]) {
			data = data[:len(data)-1]
		}
		return data, nil
	}
}

// fields yields the parts of text between separators. An empty one separates nothing.
func fields(text, separator []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; ; {
			at := bytes.Index(rest, separator)
			if at < 0 || len(separator) == 0 {
				yield(rest)
				return
			}
			if !yield(rest[:at]) {
				return
			}
			rest = rest[at+len(separator):]
		}
	}
}

func splitPart(c *call) ([]byte, error) {
	text, separator, wanted := c.bytes(0), c.bytes(1), c.int(2)
	if wanted == 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
	}
	if wanted < 0 {
		wanted += 2 + bytes.Count(text, separator)*min(1, len(separator))
	}
	if len(separator) == 1 {
		text, wanted = skipSeparators(text, separator[0], wanted)
	}
	for field := range fields(text, separator) {
		if wanted--; wanted == 0 {
			return field, nil
		}
	}
	return nil, nil
}

// skipSeparators passes fields before the wanted one, a word at a time. It returns the
// rest of text, and that field's number there.
func skipSeparators(text []byte, separator byte, wanted int) ([]byte, int) {
	for rest := text; wanted > 1 && len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest) ^ uint64(separator)*eachByte
		for found := ^(word&^highBits + ^highBits | word) & highBits; found != 0 && wanted > 1; found &= found - 1 {
			text, wanted = rest[bits.TrailingZeros64(found)/8+1:], wanted-1
		}
	}
	return text, wanted
}

func replace(dst []byte, c *call) ([]byte, error) {
	var pending []byte
	for field := range fields(c.bytes(0), c.bytes(1)) {
		dst, pending = append(append(dst, pending...), field...), c.bytes(2)
		if err := c.checkSize(len(dst)); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func translate(dst []byte, c *call) ([]byte, error) {
	table, err := prepare(c, 1, 2, func(from, to string) (map[rune]string, error) {
		table := map[rune]string{}
		for _, r := range from {
			_, size := utf8.DecodeRuneInString(to)
			if _, taken := table[r]; !taken {
				table[r] = to[:size]
			}
			to = to[size:]
		}
		return table, nil
	})
	for _, r := range c.string(0) {
		if replacement, ok := table[r]; ok {
			dst = append(dst, replacement...)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst, err
}

func (c *call) appendRepeated(dst, text []byte, count int) ([]byte, error) {
	size := len(text) * max(count, 0)
	if err := c.checkSize(len(dst) + size); err != nil || size == 0 {
		return dst, err
	}
	start := len(dst)
	for dst = append(slices.Grow(dst, size), text...); len(dst) < start+size; {
		dst = append(dst, dst[start:start+min(len(dst)-start, start+size-len(dst))]...)
	}
	return dst, nil
}

func pad(left bool) func([]byte, *call) ([]byte, error) {
	return func(dst []byte, c *call) ([]byte, error) {
		text, fill := c.head(c.bytes(0), c.int(1)), c.bytes(2)
		missing, step := c.int(1)-c.length(text), c.length(fill)
		if missing <= 0 || step == 0 {
			return append(dst, text...), nil
		}
		if !left {
			dst, text = append(dst, text...), nil
		}
		dst, err := c.appendRepeated(dst, fill, missing/step)
		return append(append(dst, c.head(fill, missing%step)...), text...), err
	}
}

func character(dst []byte, c *call) ([]byte, error) {
	switch code := c.word(0); {
	case code < 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case code == 0:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case code > unicode.MaxRune:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character too large for encoding: %d", code)
	case !utf8.ValidRune(rune(code)):
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	}
	return utf8.AppendRune(dst, rune(c.word(0))), nil
}
