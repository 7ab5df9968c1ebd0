package expr

import (
	"bytes"
	"fmt"

	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

func init() {
	define("|| array_cat(anycompatiblearray, anycompatiblearray) anycompatiblearray", joinArrays, takesNull)
	define("|| array_append(anycompatiblearray, anycompatible) anycompatiblearray", joinArrays, takesNull)
	define("|| array_prepend(anycompatible, anycompatiblearray) anycompatiblearray", joinArrays, takesNull)

	define("@>(anyarray, anyarray) bool", func(c *call) (bool, error) { return !someElement(c, 1, 0, false), nil })
	define("<@(anyarray, anyarray) bool", func(c *call) (bool, error) { return !someElement(c, 0, 1, false), nil })
	define("&&(anyarray, anyarray) bool", func(c *call) (bool, error) { return someElement(c, 0, 1, true), nil })

	define("cardinality(anyarray) int4", func(c *call) (int64, error) { return int64(types.ArrayLen(c.bytes(0))), nil })
	define("array_length array_upper(anyarray, int4) int4", dimension)
	one := func(c *call) (int64, error) {
		_, err := dimension(c)
		return 1, err
	}
	define("array_lower(anyarray, int4) int4", one)
	define("array_ndims(anyarray) int4", one)
	define("array_dims(anyarray) text", func(dst []byte, c *call) ([]byte, error) {
		length, err := dimension(c)
		return fmt.Appendf(dst, "[1:%d]", length), err
	})

	define("array_position(anycompatiblearray, anycompatible, int4 = 1) int4", arrayPosition, takesNull)
	define("array_positions(anycompatiblearray, anycompatible) int4[]", editArray(func(dst []byte, _ *call, e arrayEntry) []byte {
		if e.sought {
			return types.AppendElement(dst, types.Int4, types.Value{Word: e.position})
		}
		return dst
	}), takesNull)
	define("array_remove(anycompatiblearray, anycompatible) anycompatiblearray", editArray(func(dst []byte, c *call, e arrayEntry) []byte {
		if e.sought {
			return dst
		}
		return types.AppendElement(dst, c.result, e.value)
	}), takesNull)
	define("array_replace(anycompatiblearray, anycompatible, anycompatible) anycompatiblearray", editArray(func(dst []byte, c *call, e arrayEntry) []byte {
		if e.sought {
			e.value = c.value(2)
		}
		return types.AppendElement(dst, c.result, e.value)
	}), takesNull)
	define("trim_array(anyarray, int4) anyarray", trimArray)
	define("array_fill(anyelement, int4[]) anyarray", fillArray, takesNull)
	define("array_fill(anyelement, int4[], int4[]) anyarray", fillArrayFrom, takesNull)

	define("array_to_string(anyarray, text) text", arrayToString, takesNull, printsValues)
	define("array_to_string(anyarray, text, text) text", arrayToString, takesNull, printsValues)
	for _, params := range []string{"(text, text)", "(text, text, text)"} {
		define("string_to_array"+params+" text[]", stringToArray, takesNull)
		defineSet("string_to_table"+params+" text", elementsOf(stringToArray), takesNull)
	}
}

// joinArrays takes a NULL array for an empty one, unless both are.
func joinArrays(dst []byte, c *call) ([]byte, error) {
	if c.typeOf(0).Array && c.typeOf(1).Array && c.countNulls() == 2 {
		return nil, errNull
	}
	for i := range c.args {
		if c.typeOf(i).Array {
			dst = append(dst, c.bytes(i)...)
		} else {
			dst = types.AppendElement(dst, c.result, c.value(i))
		}
	}
	return dst, nil
}

// maxScannedBytes is the size up to which an array is searched rather than hashed.
const maxScannedBytes = 256

// someElement reports whether one argument has an element whose presence in
// another is as wanted. NULL is present nowhere.
func someElement(c *call, of, in int, wanted bool) bool {
	t, array := c.typeOf(of).Element(), c.bytes(in)
	var keys map[string]bool
	if len(array) > maxScannedBytes && len(c.bytes(of)) > maxScannedBytes {
		keys = map[string]bool{}
		for element := range types.Elements(t, array) {
			keys[string(types.AppendKey(nil, t, element))] = true
		}
	}
	for element := range types.Elements(t, c.bytes(of)) {
		var present bool
		if keys != nil {
			c.scratch = types.AppendKey(c.scratch[:0], t, element)
			present = keys[string(c.scratch)]
		} else {
			present = findElement(t, array, element, 1) > 0
		}
		if (present && !element.Null) == wanted {
			return true
		}
	}
	return false
}

// findElement returns the first position, from start on, that holds value, or 0.
func findElement(t types.Type, array []byte, value types.Value, start int64) (position int64) {
	for element := range types.Elements(t, array) {
		if position++; position >= start && !isDistinct(t, element, value) {
			return position
		}
	}
	return 0
}

// dimension returns an array's length. An empty array has no dimensions, and
// any other has only the first.
func dimension(c *call) (int64, error) {
	if len(c.bytes(0)) == 0 || len(c.args) > 1 && c.word(1) != 1 {
		return 0, errNull
	}
	return int64(types.ArrayLen(c.bytes(0))), nil
}

func arrayPosition(c *call) (int64, error) {
	if c.isNull(2) && !c.isNull(0) {
		return 0, sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
	}
	if position := findElement(c.typeOf(1), c.bytes(0), c.value(1), c.word(2)); position > 0 {
		return position, nil
	}
	return 0, errNull
}

type arrayEntry struct {
	value    types.Value
	position int64
	// sought says that the value is not distinct from the second argument.
	sought bool
}

// editArray makes a body that builds an array from each entry of the first argument.
func editArray(add func(dst []byte, c *call, e arrayEntry) []byte) func([]byte, *call) ([]byte, error) {
	return func(dst []byte, c *call) ([]byte, error) {
		if c.isNull(0) {
			return nil, errNull
		}
		var position int64
		for value := range types.Elements(c.typeOf(0), c.bytes(0)) {
			position++
			dst = add(dst, c, arrayEntry{value, position, !isDistinct(c.typeOf(1), value, c.value(1))})
			if err := c.checkSize(len(dst)); err != nil {
				return nil, err
			}
		}
		return dst, nil
	}
}

func trimArray(dst []byte, c *call) ([]byte, error) {
	length := types.ArrayLen(c.bytes(0))
	if c.int(1) < 0 || c.int(1) > length {
		return nil, sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", length)
	}
	return appendElements(dst, c.result, c.bytes(0), 1, length-c.int(1)), nil
}

func fillArray(dst []byte, c *call) ([]byte, error) {
	dimensions, length := types.ArrayLen(c.bytes(1)), types.ArrayElement(types.Int4, c.bytes(1), 0)
	switch {
	case dimensions > 1:
		return nil, sqlerr.Unsupported("a multidimensional array")
	case c.isNull(1), dimensions == 1 && length.Null:
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
	case length.Word < 0:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "array size cannot be negative")
	}
	c.scratch = types.AppendElement(c.scratch[:0], c.result, c.value(0))
	return c.appendRepeated(dst, c.scratch, int(length.Word))
}

// fillArrayFrom is fillArray with lower bounds.
func fillArrayFrom(dst []byte, c *call) ([]byte, error) {
	bounds, first := types.ArrayLen(c.bytes(2)), types.ArrayElement(types.Int4, c.bytes(2), 0)
	switch {
	case c.isNull(1), c.isNull(2), bounds == 1 && first.Null:
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
	case bounds != types.ArrayLen(c.bytes(1)):
		return nil, sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
	case bounds == 1 && first.Word != 1:
		return nil, sqlerr.Unsupported("an array whose lower bound is not 1")
	}
	return fillArray(dst, c)
}

// hasThird reports whether the call has a third argument that is not NULL.
func (c *call) hasThird() bool { return len(c.args) > 2 && !c.isNull(2) }

func arrayToString(dst []byte, c *call) ([]byte, error) {
	if c.isNull(0) || c.isNull(1) {
		return nil, errNull
	}
	var pending []byte
	t := c.typeOf(0).Element()
	for element := range types.Elements(t, c.bytes(0)) {
		switch {
		case !element.Null:
			dst = types.AppendText(append(dst, pending...), t, element, c.env.style())
		case c.hasThird():
			dst = append(append(dst, pending...), c.bytes(2)...)
		default:
			continue
		}
		pending = c.bytes(1)
		if err := c.checkSize(len(dst)); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// stringToArray splits into characters if the separator is NULL.
func stringToArray(dst []byte, c *call) ([]byte, error) {
	text := c.bytes(0)
	add := func(field []byte) {
		dst = types.AppendElement(dst, types.Text, types.Value{Null: c.hasThird() && bytes.Equal(field, c.bytes(2)), Bytes: field})
	}
	switch {
	case c.isNull(0):
		return nil, errNull
	case c.isNull(1):
		for character := range bytes.SplitSeq(text, nil) {
			add(character)
		}
	case len(text) > 0:
		for field := range fields(text, c.bytes(1)) {
			add(field)
		}
	}
	return dst, nil
}
