package types

import (
	"slices"

	"ebb/sql/sqlerr"
	"ebb/sql/types/calendar"
	"ebb/sql/types/decimal"
	"ebb/sql/types/jsonb"
)

// Parse reads text as a value of t, with t's modifiers applied. The value may
// share text's bytes.
func Parse(t Type, text []byte, style Style) (Value, error) { return parse(nil, t, text, style) }

// Parser returns Parse for one type, made quick for many values: it allocates
// once for hundreds of them. They stay valid. The function is not safe for
// concurrent use.
func Parser(t Type, style Style) func(text []byte) (Value, error) {
	zone := style.Location()
	switch t {
	case Int2, Int4, Int8:
		return func(text []byte) (Value, error) {
			n, err := parseInteger(t.Kind, text)
			return Value{Word: n}, err
		}
	case Bool:
		return parseBool
	case Float4, Float8:
		return func(text []byte) (Value, error) { return parseFloat(t.Kind, text) }
	case Text, Varchar:
		return func(text []byte) (Value, error) { return Value{Bytes: text}, CheckText(text) }
	case Timestamp:
		return func(text []byte) (Value, error) {
			ts, err := calendar.ParseTimestamp(text, zone, style.Now, style.Dates)
			return Value{Word: ts}, blameEncoding(text, err)
		}
	case TimestampTZ:
		return func(text []byte) (Value, error) {
			ts, err := calendar.ParseTimestampTZ(text, zone, style.Now, style.Dates)
			return Value{Word: ts}, blameEncoding(text, err)
		}
	}
	if t.IsWord() || t.isHeldAsText() {
		return func(text []byte) (Value, error) { return parse(nil, t, text, style) }
	}
	var s slab
	return func(text []byte) (Value, error) {
		v, err := parse(s.room(), t, text, style)
		v.Bytes = s.keep(v.Bytes)
		return v, err
	}
}

// slab hands out space for values that are built by appending.
type slab struct {
	free []byte
	size int // doubles, so that a few values cost little
}

const (
	slabBytes    = 16 << 10
	minRoomBytes = 256
)

// room returns an empty slice to append to.
func (s *slab) room() []byte {
	if len(s.free) < minRoomBytes {
		s.size = min(2*max(s.size, minRoomBytes), slabBytes)
		s.free = make([]byte, s.size)
	}
	return s.free[:0]
}

// keep takes value out of the free space, if it was built there. One that has
// outgrown the space ends the slab, so that the next has room.
func (s *slab) keep(value []byte) []byte {
	if len(value) > 0 && &value[0] == &s.free[0] {
		s.free = s.free[len(value):]
	} else if len(value) > len(s.free) && len(value) < slabBytes/4 {
		s.free = nil
	}
	return slices.Clip(value)
}

// parse builds any new bytes in room, which is empty.
func parse(room []byte, t Type, text []byte, style Style) (v Value, err error) {
	switch {
	case t.Vector:
		v.Bytes, err = parseVector(room, t, text)
		return v, err
	case t.Array:
		v.Bytes, err = parseArray(room, t.Element(), text, style)
		return v, err
	}
	switch t.Kind {
	case KindUnknown, KindText, KindVarchar, KindName, KindChar, KindBPChar:
		v.Bytes, err = parseText(t.Kind, text)
	case KindOID, KindRegType, KindRegClass, KindRegProc, KindRegNamespace, KindRegRole:
		v.Word, err = parseOID(t.Kind, text, style)
	case KindRecord:
		err = errRecordInput()
	case KindBool:
		v, err = parseBool(text)
	case KindInt2, KindInt4, KindInt8:
		v.Word, err = parseInteger(t.Kind, text)
	case KindFloat4, KindFloat8:
		v, err = parseFloat(t.Kind, text)
	case KindNumeric:
		var d decimal.Decimal
		if d, err = decimal.Parse(text); err == nil && t.Limited {
			d, err = d.Fit(int(t.Precision), int(t.Scale))
		}
		return Value{Bytes: d.Encode(room)}, blameEncoding(text, err)
	case KindDate:
		v.Word, err = calendar.ParseDate(text, style.Location(), style.Now, style.Dates)
	case KindTime:
		v.Word, err = calendar.ParseTime(text, style.Location(), style.Now)
	case KindTimestamp:
		v.Word, err = calendar.ParseTimestamp(text, style.Location(), style.Now, style.Dates)
	case KindTimestampTZ:
		v.Word, err = calendar.ParseTimestampTZ(text, style.Location(), style.Now, style.Dates)
	case KindInterval:
		fields := t.intervalFields()
		var iv calendar.Interval
		iv, err = calendar.ParseIntervalFields(string(text), fields.first, fields.last)
		v.Bytes = iv.Encode(room)
	case KindJSONB:
		if err = CheckText(text); err == nil {
			v.Bytes, err = jsonb.Parse(room, text)
		}
	case KindJSON:
		if err = CheckText(text); err == nil {
			v.Bytes, err = text, jsonb.CheckSyntax(text)
		}
	case KindUUID:
		v.Bytes, err = parseUUID(room, text)
	case KindBytea:
		v.Bytes, err = parseBytea(room, text)
	}
	if err != nil || !t.Limited {
		return v, blameEncoding(text, err)
	}
	return coerce(room, t, v, false)
}

// blameEncoding replaces an error about text that is not even valid text. Most
// types take only ASCII, so they need no check until they fail.
func blameEncoding(text []byte, err error) error {
	if err == nil {
		return nil
	}
	return encodingErrorOr(text, err)
}

func encodingErrorOr(text []byte, err error) error {
	if invalid := CheckText(text); invalid != nil {
		return invalid
	}
	return err
}

func errSyntax(kind Kind, text []byte) error {
	return encodingErrorOr(text,
		sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, Type{Kind: kind}, string(text)))
}
