package types

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"ebb/sql/types/calendar"
	"ebb/sql/types/decimal"
	"ebb/sql/types/jsonb"
)

// The stored forms of keys:
//
//	NULL      | 0xFF |
//	a word    | 0x80+n, or 0x7F-n if negative | the low n bytes, big-endian |
//	a float   the word that sorts as it does
//	text      | 1 | content | 0 |
//	uuid      | 1 | 16 bytes |
//	bytea     | 1 | content, with 0xFF after each 0 | 0 | 1 |
//	interval  the words of its length in days and microseconds
//	an array  | 1 | each element's key | 0 |
//
// Those of numeric and jsonb are drawn in their packages.
const (
	nullKey  = 0xFF
	bytesKey = 1
	zeroKey  = 0x80
)

// Compare orders two values of t that are not NULL. NaN equals itself and is
// greater than any number, and a NULL in an array is greater than any element.
func Compare(t Type, a, b Value) int {
	switch {
	case t.Array:
		return compareArrays(t.Element(), a.Bytes, b.Bytes)
	case t.IsFloat():
		return cmp.Compare(floatOrder(a), floatOrder(b))
	case t.IsWord():
		return cmp.Compare(a.Word, b.Word)
	case t.Kind == KindNumeric:
		return decimal.Decode(a.Bytes).Cmp(decimal.Decode(b.Bytes))
	case t.Kind == KindInterval:
		return IntervalOf(a).Cmp(IntervalOf(b))
	case t.Kind == KindJSONB:
		return jsonb.Compare(a.Bytes, b.Bytes)
	case t.Kind == KindBPChar:
		return bytes.Compare(Unpadded(a.Bytes), Unpadded(b.Bytes))
	}
	return bytes.Compare(a.Bytes, b.Bytes)
}

func compareArrays(element Type, a, b []byte) int {
	for len(a) > 0 && len(b) > 0 {
		var x, y Value
		x, a = CutElement(element, a)
		y, b = CutElement(element, b)
		order := cmp.Compare(BoolValue(x.Null).Word, BoolValue(y.Null).Word)
		if !x.Null && !y.Null {
			order = Compare(element, x, y)
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

// floatOrder returns a word that sorts as the float does, and is the same for
// both zeros and for every NaN.
func floatOrder(v Value) int64 {
	switch {
	case math.IsNaN(v.Float()):
		return math.MaxInt64
	case v.Word < 0:
		return -(v.Word & math.MaxInt64)
	}
	return v.Word
}

// AppendKey appends v's key. Keys of one type sort bytewise as Compare does,
// with NULL last, equal values have equal keys, and none is a prefix of another.
// NULL is the byte 0xFF, and no other key starts with that or with 0.
func AppendKey(dst []byte, t Type, v Value) []byte {
	switch {
	case v.Null:
		return append(dst, nullKey)
	case t.Array:
		dst = append(dst, bytesKey)
		for element := range Elements(t, v.Bytes) {
			dst = AppendKey(dst, t.Element(), element)
		}
		return append(dst, 0)
	}
	switch t.Kind {
	case KindBPChar:
		return AppendKey(dst, Text, Value{Bytes: Unpadded(v.Bytes)})
	case KindUnknown, KindText, KindVarchar, KindName, KindChar, KindJSON:
		return append(append(append(dst, bytesKey), v.Bytes...), 0)
	case KindFloat4, KindFloat8:
		return AppendWordKey(dst, floatOrder(v))
	case KindNumeric:
		return decimal.Decode(v.Bytes).AppendKey(dst)
	case KindInterval:
		days, micros := IntervalOf(v).Length()
		return AppendWordKey(AppendWordKey(dst, days), micros)
	case KindJSONB:
		return jsonb.Value(v.Bytes).AppendKey(dst)
	case KindUUID:
		return append(append(dst, bytesKey), v.Bytes...)
	case KindBytea, KindRecord:
		dst = append(dst, bytesKey)
		for part := range bytes.SplitSeq(v.Bytes, []byte{0}) {
			dst = append(append(dst, part...), 0, 0xFF)
		}
		dst[len(dst)-1] = 1
		return dst
	default:
		return AppendWordKey(dst, v.Word)
	}
}

// AppendWordKey is AppendKey for a value of any word type but the floats. It may
// write up to 8 bytes of dst's spare capacity past the key.
func AppendWordKey(dst []byte, word int64) []byte {
	sign := word >> 63
	n := (bits.Len64(uint64(word^sign)) + 7) >> 3
	dst = binary.BigEndian.AppendUint64(append(dst, byte(zeroKey+n)^byte(sign)), uint64(word)<<(-n*8&63))
	return dst[:len(dst)-8+n]
}

// KeyIsLossy reports whether values of t can differ and have one key, as 1.0
// and 1.00 do. Such a value cannot be had back from its key.
func (t Type) KeyIsLossy() bool {
	return t.Array || t.IsFloat() || t.Kind == KindNumeric || t.Kind == KindInterval || t.Kind == KindJSONB || t.Kind == KindBPChar
}

// DecodeWordKey undoes AppendWordKey, unless key starts with a NULL.
func DecodeWordKey(key []byte) (word int64, rest []byte, ok bool) {
	tag := key[0]
	if tag == nullKey {
		return 0, key, false
	}
	word = int64(tag>>7) - 1
	n := 1 + (tag ^ byte(word) - zeroKey)
	if width := 8 * (n - 1); len(key) > 8 {
		return word<<width | int64(binary.BigEndian.Uint64(key[1:])>>(64-width)), key[n:], true
	} else if n == 8 {
		return word<<width | int64(binary.BigEndian.Uint64(key)<<8>>8), key[n:], true // as a timestamp that comes last
	}
	for _, c := range key[1:n] {
		word = word<<8 | int64(c)
	}
	return word, key[n:], true
}

// DecodeKey reads the key at the start of key. If the type's keys are lossy, the
// value is some one that has this key. It may share key's bytes.
func DecodeKey(t Type, key []byte) (v Value, rest []byte) {
	tag, rest := key[0], key[1:]
	switch {
	case tag == nullKey:
		return Null, rest
	case t.KeyIsLossy():
		return decodeLossyKey(t, key)
	case t.IsWord():
		v.Word, rest, _ = DecodeWordKey(key)
		return v, rest
	case t.Kind == KindUUID:
		return Value{Bytes: rest[:uuidBytes:uuidBytes]}, rest[uuidBytes:]
	case t.Kind == KindBytea, t.Kind == KindRecord:
		escaped, rest, _ := bytes.Cut(rest, []byte{0, 1})
		return Value{Bytes: bytes.ReplaceAll(escaped, []byte{0, 0xFF}, []byte{0})}, rest
	}
	text, rest, _ := bytes.Cut(rest, []byte{0})
	return Value{Bytes: slices.Clip(text)}, rest
}

func decodeLossyKey(t Type, key []byte) (v Value, rest []byte) {
	switch {
	case t.Array:
		for rest = key[1:]; rest[0] != 0; {
			var element Value
			element, rest = DecodeKey(t.Element(), rest)
			v.Bytes = AppendElement(v.Bytes, t, element)
		}
		return v, rest[1:]
	case t.Kind == KindBPChar:
		return DecodeKey(Text, key)
	case t.Kind == KindNumeric:
		d, rest := decimal.DecodeKey(key)
		return Value{Bytes: d.Encode(nil)}, rest
	case t.Kind == KindJSONB:
		v.Bytes, rest = jsonb.DecodeKey(key)
		return v, rest
	case t.Kind == KindInterval:
		days, rest, _ := DecodeWordKey(key)
		micros, rest, _ := DecodeWordKey(rest)
		return IntervalValue(calendar.OfLength(days, micros)), rest
	}
	switch v.Word, rest, _ = DecodeWordKey(key); {
	case v.Word == math.MaxInt64:
		v = FloatValue(math.NaN())
	case v.Word < 0:
		v.Word = -v.Word | math.MinInt64
	}
	return v, rest
}
