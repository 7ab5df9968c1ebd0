package expr

import (
	"bytes"
	"slices"

	"ebb/internal/batch"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
	"ebb/sql/types/calendar"
	"ebb/sql/types/decimal"
	"ebb/sql/types/jsonb"
)

func init() {
	convert := func(dst []byte, c *call) ([]byte, error) {
		return appendJSON(dst, c.typeOf(0), c.value(0), c.env.style())
	}
	define("to_jsonb to_json(anyelement) jsonb", convert, printsValues)
	define("array_to_json(anyarray) jsonb", convert, printsValues)
	define("array_to_json(anyarray, bool) jsonb", func(dst []byte, c *call) ([]byte, error) {
		if c.value(1).Word != 0 {
			return nil, sqlerr.Unsupported("array_to_json with line feeds").WithHint("Use jsonb_pretty(to_jsonb(...)).")
		}
		return convert(dst, c)
	}, printsValues)
	for _, params := range []string{"()", "(any...)"} {
		define("jsonb_build_array json_build_array"+params+" jsonb", buildJSONArray, takesNull, printsValues)
		define("jsonb_build_object json_build_object"+params+" jsonb", buildJSONObject, takesNull, printsValues)
	}
	define("jsonb_object json_object(text[]) jsonb", objectOfTexts)
	define("jsonb_object json_object(text[], text[]) jsonb", objectOfTexts)
}

// AppendJSONObject appends row i of some columns as a jsonb object, by their names.
// A json value that jsonb cannot hold becomes a string.
func AppendJSONObject(dst []byte, names []string, columns []batch.Vector, i int, style types.Style) ([]byte, error) {
	members := make([]jsonb.Member, len(names))
	for c, name := range names {
		t, v := columns[c].Type, columns[c].Value(i)
		value, err := appendJSON(nil, t, v, style)
		if err != nil && t.Kind == types.KindJSON {
			value = jsonb.AppendString(nil, types.AppendText(nil, t, v, style))
		} else if err != nil {
			return nil, err
		}
		members[c] = jsonb.Member{Key: []byte(name), Value: value}
	}
	return jsonb.AppendObject(dst, members)
}

// appendJSON appends the jsonb value that to_jsonb makes of v. NULL becomes JSON's null.
func appendJSON(dst []byte, t types.Type, v types.Value, style types.Style) ([]byte, error) {
	switch {
	case v.Null:
		return jsonb.AppendNull(dst), nil
	case t.Array:
		var list jsonList
		for element := range types.Elements(t, v.Bytes) {
			if err := list.add(t.Element(), element, style); err != nil {
				return nil, err
			}
		}
		return jsonb.AppendArray(dst, list.values)
	case t.Kind == types.KindJSONB:
		return append(dst, v.Bytes...), nil
	case t.Kind == types.KindJSON:
		return jsonb.Parse(dst, v.Bytes)
	case t.Kind == types.KindBool:
		return jsonb.AppendBool(dst, v.Word != 0), nil
	case isInteger(t):
		return jsonb.AppendNumber(dst, decimal.FromInt(v.Word)), nil
	case isString(t):
		return jsonb.AppendString(dst, v.Bytes), nil
	}
	// The text is written past the end of dst, and then replaced by its JSON form.
	start := len(dst)
	dst = appendJSONText(dst, t, v, style)
	text := dst[start:]
	if isNumber(t) {
		if number, err := decimal.Parse(text); err == nil && number.IsFinite() {
			return jsonb.AppendNumber(dst[:start], number), nil
		}
	}
	dst = jsonb.AppendString(dst, text)
	return slices.Delete(dst, start, start+len(text)), nil
}

// appendJSONText appends a scalar as text, with timestamps as ISO 8601 has them.
func appendJSONText(dst []byte, t types.Type, v types.Value, style types.Style) []byte {
	start := len(dst)
	dst = types.AppendText(dst, t, v, style)
	if t.Kind != types.KindTimestamp && t.Kind != types.KindTimestampTZ || !calendar.IsFinite(v.Word) {
		return dst
	}
	dst[start+bytes.IndexByte(dst[start:], ' ')] = 'T'
	end := len(bytes.TrimSuffix(dst, []byte(" BC")))
	if t.Kind == types.KindTimestampTZ && dst[end-3] != ':' {
		dst = slices.Insert(dst, end, ':', '0', '0')
	}
	return dst
}

// A jsonList converts values to jsonb, in one buffer.
type jsonList struct {
	values []jsonb.Value
	data   []byte
}

func (l *jsonList) add(t types.Type, v types.Value, style types.Style) (err error) {
	start := len(l.data)
	if l.data, err = appendJSON(l.data, t, v, style); err != nil {
		return err
	}
	l.values = append(l.values, l.data[start:])
	return checkSize(len(l.data))
}

// jsonArguments converts all the arguments. The result lasts until the next row.
func (c *call) jsonArguments() ([]jsonb.Value, error) {
	c.list.values, c.list.data = c.list.values[:0], c.list.data[:0]
	for i := range c.args {
		if err := c.list.add(c.typeOf(i), c.value(i), c.env.style()); err != nil {
			return nil, err
		}
	}
	return c.list.values, nil
}

func buildJSONArray(dst []byte, c *call) ([]byte, error) {
	values, err := c.jsonArguments()
	if err != nil {
		return nil, err
	}
	return jsonb.AppendArray(dst, values)
}

func buildJSONObject(dst []byte, c *call) ([]byte, error) {
	if len(c.args)%2 != 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "argument list must have even number of elements").
			WithHint("The arguments of jsonb_build_object() must consist of alternating keys and values.")
	}
	values, err := c.jsonArguments()
	if err != nil {
		return nil, err
	}
	c.members, c.scratch = c.members[:0], c.scratch[:0]
	for i := 0; i < len(values); i += 2 {
		switch {
		case c.isNull(i):
			return nil, badJSON("argument %d: key must not be null", i+1)
		case c.typeOf(i).Array, isJSON(c.typeOf(i)):
			return nil, badJSON("key value must be scalar, not array, composite, or json")
		}
		start := len(c.scratch)
		c.scratch = appendUnquoted(c.scratch, values[i])
		c.members = append(c.members, jsonb.Member{Key: c.scratch[start:], Value: values[i+1]})
	}
	return jsonb.AppendObject(dst, c.members)
}

// objectOfTexts pairs two arrays, or the alternate elements of one.
func objectOfTexts(dst []byte, c *call) ([]byte, error) {
	keys := slices.Collect(types.Elements(types.Text, c.bytes(0)))
	values, stride := keys[min(1, len(keys)):], 2
	if len(c.args) == 2 {
		if values, stride = slices.Collect(types.Elements(types.Text, c.bytes(1))), 1; len(values) != len(keys) {
			return nil, sqlerr.New(sqlerr.ArraySubscriptError, "mismatched array dimensions")
		}
	}
	if len(keys)%stride != 0 {
		return nil, sqlerr.New(sqlerr.ArraySubscriptError, "array must have even number of elements")
	}
	var list jsonList
	var members []jsonb.Member
	for i := 0; i < len(keys); i += stride {
		if keys[i].Null {
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
		}
		if err := list.add(types.Text, values[i], types.Style{}); err != nil {
			return nil, err
		}
		members = append(members, jsonb.Member{Key: keys[i].Bytes, Value: list.values[len(members)]})
	}
	return jsonb.AppendObject(dst, members)
}
