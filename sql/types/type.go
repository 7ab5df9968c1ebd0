// Package types defines Ebb's SQL types: how a value of each is held, read,
// written and ordered. The packages below it compute with values: calendar,
// decimal, jsonb and pattern. Everything follows PostgreSQL 15, and is pure and
// safe for concurrent use, but for the functions that the two Parsers return.
//
// A value is either one 64-bit word or a string of bytes:
//
//	boolean                 word: 0 or 1
//	integers                word: the number
//	real, double precision  word: the bits of a float64 (a real is widened)
//	date                    word: days since 1970-01-01
//	time                    word: microseconds since midnight
//	timestamp, timestamptz  word: microseconds since 1970-01-01 00:00 (UTC)
//	oid and the reg types   word: the number
//	text, varchar, bytea    bytes: the content; text is valid UTF-8
//	name, "char", json      bytes: as text; so is character(n), with its padding
//	every other type        bytes: described beside the type's code
//
// These forms are stored on disk, so they never change without a new format version.
package types

import "bytes"

// Kind is a type without its modifiers. Kinds are stored: add new ones at the end.
type Kind uint8

// The kinds of value.
const (
	// KindUnknown is the type of a string literal, a NULL or a parameter until
	// its use decides. Its values are held as text.
	KindUnknown Kind = iota
	KindBool
	KindInt2
	KindInt4
	KindInt8
	KindFloat4
	KindFloat8
	KindNumeric
	KindText
	KindVarchar
	KindDate
	KindTime
	KindTimestamp
	KindTimestampTZ
	KindInterval
	KindJSONB
	KindUUID
	KindBytea
	KindName
	KindChar   // "char", of one byte
	KindBPChar // character(n)
	KindJSON
	KindOID
	KindRegType
	KindRegClass
	KindRegProc
	KindRegNamespace
	KindRegRole
	KindRecord
)

// Type is a SQL type. It is comparable with ==.
type Type struct {
	Kind Kind `json:"kind"`
	// Array makes this a one-dimensional array of Kind.
	Array bool `json:"array,omitempty"`
	// Vector makes the array an int2vector or an oidvector, which counts from 0.
	Vector bool `json:"vector,omitempty"`
	// Limited says that Precision and Scale apply, as in varchar(10),
	// numeric(10,2) or timestamp(3). An interval keeps its fields in Scale.
	Limited   bool  `json:"limited,omitempty"`
	Precision int32 `json:"precision,omitempty"`
	Scale     int16 `json:"scale,omitempty"`
	// Field is the kind of a record's first field.
	Field Kind `json:"field,omitempty"`
}

// The types without modifiers.
var (
	Unknown      = Type{Kind: KindUnknown}
	Bool         = Type{Kind: KindBool}
	Int2         = Type{Kind: KindInt2}
	Int4         = Type{Kind: KindInt4}
	Int8         = Type{Kind: KindInt8}
	Float4       = Type{Kind: KindFloat4}
	Float8       = Type{Kind: KindFloat8}
	Numeric      = Type{Kind: KindNumeric}
	Text         = Type{Kind: KindText}
	Varchar      = Type{Kind: KindVarchar}
	Date         = Type{Kind: KindDate}
	Time         = Type{Kind: KindTime}
	Timestamp    = Type{Kind: KindTimestamp}
	TimestampTZ  = Type{Kind: KindTimestampTZ}
	Interval     = Type{Kind: KindInterval}
	JSONB        = Type{Kind: KindJSONB}
	UUID         = Type{Kind: KindUUID}
	Bytea        = Type{Kind: KindBytea}
	Name         = Type{Kind: KindName}
	Char         = Type{Kind: KindChar}
	BPChar       = Type{Kind: KindBPChar}
	JSON         = Type{Kind: KindJSON}
	OID          = Type{Kind: KindOID}
	RegType      = Type{Kind: KindRegType}
	RegClass     = Type{Kind: KindRegClass}
	RegProc      = Type{Kind: KindRegProc}
	RegNamespace = Type{Kind: KindRegNamespace}
	RegRole      = Type{Kind: KindRegRole}
	Int2Vector   = Type{Kind: KindInt2, Array: true, Vector: true}
	OIDVector    = Type{Kind: KindOID, Array: true, Vector: true}
)

const wordKinds uint64 = 1<<KindBool | 1<<KindInt2 | 1<<KindInt4 | 1<<KindInt8 | 1<<KindFloat4 | 1<<KindFloat8 |
	1<<KindDate | 1<<KindTime | 1<<KindTimestamp | 1<<KindTimestampTZ |
	1<<KindOID | 1<<KindRegType | 1<<KindRegClass | 1<<KindRegProc | 1<<KindRegNamespace | 1<<KindRegRole

// IsWord reports whether values of t are words rather than bytes.
func (t Type) IsWord() bool { return !t.Array && wordKinds>>t.Kind&1 != 0 }

// IsFloat reports whether t is real or double precision.
func (t Type) IsFloat() bool { return !t.Array && (t.Kind == KindFloat4 || t.Kind == KindFloat8) }

// Base returns t without its modifiers.
func (t Type) Base() Type {
	return Type{Kind: t.Kind, Array: t.Array, Vector: t.Vector, Field: t.Field}
}

// Element returns the type of an array's elements.
func (t Type) Element() Type {
	t.Array, t.Vector = false, false
	return t
}

// ArrayOf returns the type of an array of t.
func ArrayOf(t Type) Type {
	t.Array = true
	return t
}

// Value is one SQL value. Its type, known from elsewhere, says whether Word or
// Bytes holds it. Bytes may be shared and is never changed.
type Value struct {
	Null  bool   `json:"null,omitempty"`
	Word  int64  `json:"word,omitempty"`
	Bytes []byte `json:"bytes,omitempty"`
}

// Same reports whether two values of a type are the very same: NULL is NULL, and 1.0 is not 1.00.
func (v Value) Same(other Value) bool {
	return v.Null == other.Null && v.Word == other.Word && bytes.Equal(v.Bytes, other.Bytes)
}

// Null is NULL of any type.
var Null = Value{Null: true}

// Column is a named, typed position in a row.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Origin is set only in a result, for a column that is read straight from a relation.
	Origin Origin `json:"-"`
}

// Origin is a relation's OID and the number of one of its columns, from 1.
type Origin struct {
	Relation uint32
	Number   uint16
}

// Of returns the types of columns.
func Of(columns []Column) []Type {
	list := make([]Type, len(columns))
	for i, c := range columns {
		list[i] = c.Type
	}
	return list
}
