package expr

import (
	"ebb/internal/batch"
	"ebb/sql/types"
)

// compileIn runs x IN (list) as x = ANY (ARRAY[list]).
func (c *compiler) compileIn(e *Expr) (node, error) {
	x, list := e.Args[0], e.Args[1:]
	array := form(OpArray, types.ArrayOf(x.Type.Base()), list...)
	if allConstant(list) {
		var elements []byte
		for _, item := range list {
			elements = types.AppendElement(elements, array.Type, item.Value)
		}
		array = Constant(array.Type, types.Value{Bytes: elements})
	}
	return c.compile(&Expr{Op: OpAny, Type: types.Bool, Name: "=", Args: []*Expr{x, array}})
}

// quantifier returns the function that applies an operator between a value and
// any or all of an array's elements.
func quantifier(e *Expr, operator *function) *function {
	all := e.Op == OpAll
	isMembership := !all && e.Name == "=" || all && e.Name == "<>"
	operatorSite := &site{result: types.Bool}
	return newFunction(func(c *call) (batch.Vector, error) {
		if isMembership && c.rows > 1 && c.args[1].Len() == 1 && len(c.bytes(1)) > 0 {
			return lookUpMembers(c, all)
		}
		return testPairs(c, all, operator, operatorSite)
	}, takesNull)
}

// testPairs runs the operator over batches of pairs of a value and an element.
func testPairs(c *call, all bool, operator *function, operatorSite *site) (batch.Vector, error) {
	result := newVerdict(all, c.rows)
	var rows []int32
	elements := batch.Vector{Type: c.typeOf(1).Element()}
	flush := func() error {
		values := c.args[0]
		if values.Len() > 1 {
			values = values.Take(rows)
		}
		outcomes, err := operator.apply(&call{site: operatorSite, env: c.env, args: []batch.Vector{values, elements}, rows: len(rows)})
		if err == nil {
			result.add(&outcomes, rows)
		}
		rows, elements = rows[:0], batch.Vector{Type: elements.Type, Words: elements.Words[:0], Data: elements.Data[:0]}
		return err
	}
	for c.row = 0; c.row < c.rows; c.row++ {
		if c.isNull(1) {
			result.addNull(c.row)
			continue
		}
		for element := range types.Elements(elements.Type, c.bytes(1)) {
			rows = append(rows, int32(c.row))
			elements.Append(element)
		}
		if len(rows) >= batch.TargetRows || len(elements.Data) >= batch.TargetBytes {
			if err := flush(); err != nil {
				return batch.Vector{}, err
			}
		}
	}
	if len(rows) > 0 {
		if err := flush(); err != nil {
			return batch.Vector{}, err
		}
	}
	return result.vector(), nil
}

// maxScanned is the longest list of words that is faster to scan than to hash.
const maxScanned = 12

// members holds the elements of an array, for look-up.
type members struct {
	few     []int64
	words   map[int64]bool
	keys    map[string]bool
	hasNull bool
}

func newMembers(t types.Type, array []byte) *members {
	m := &members{words: map[int64]bool{}, keys: map[string]bool{}}
	for element := range types.Elements(t, array) {
		switch {
		case element.Null:
			m.hasNull = true
		case t.KeyIsLossy():
			m.keys[string(types.AppendKey(nil, t, element))] = true
		case t.IsWord():
			m.few, m.words[element.Word] = append(m.few, element.Word), true
		default:
			m.keys[string(element.Bytes)] = true
		}
	}
	return m
}

// mark sets found to 1 for each row of values that is a member.
func (m *members) mark(found []int64, values *batch.Vector) {
	switch t := values.Type; {
	case t.KeyIsLossy():
		var key []byte
		for i := range found {
			key = types.AppendKey(key[:0], t, values.Value(i))
			found[i] = bit(m.keys[string(key)])
		}
	case !t.IsWord():
		for i := range found {
			found[i] = bit(m.keys[string(values.Bytes(i))])
		}
	case len(m.few) > maxScanned:
		for i, word := range values.Words {
			found[i] = bit(m.words[word])
		}
	default:
		for _, member := range m.few {
			for i, word := range values.Words[:len(found)] {
				found[i] |= bit(word == member)
			}
		}
	}
}

// lookUpMembers computes = ANY or, negated, <> ALL, of an array that is the
// same for all rows and is not empty.
func lookUpMembers(c *call, negated bool) (batch.Vector, error) {
	values, out := &c.args[0], c.newResult()
	set, err := prepare(c, 1, noOptions, func(array, _ string) (*members, error) {
		return newMembers(values.Type, []byte(array)), nil
	})
	if err != nil {
		return out, err
	}
	set.mark(out.Words, values)
	if !negated && !set.hasNull && values.Nulls == nil {
		return out, nil
	}
	for i, found := range out.Words {
		out.Words[i] = found ^ bit(negated)
		if values.IsNull(i) || set.hasNull && found == 0 {
			setNull(&out, i)
		}
	}
	return out, nil
}
