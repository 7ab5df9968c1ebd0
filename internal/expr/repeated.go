package expr

import (
	"slices"

	"ebb/internal/batch"
)

// compiler compiles one expression. A call that occurs in it several times, as the
// operand of a simple CASE or of BETWEEN does, is computed once for each row.
type compiler struct {
	calls []*compiledCall
	// repeats is how many of the calls recur.
	repeats int
}

// maxCompiledCalls bounds the search for an earlier occurrence.
const maxCompiledCalls = 32

type compiledCall struct {
	expr *Expr
	node node
	// memo is the call's place in frame.memos, or -1 if it occurs once.
	memo int
}

// memo is the latest values of a call that recurs, and the rows that they are for.
type memo struct {
	values batch.Vector
	picked []int32
}

func (c *compiler) compile(e *Expr) (node, error) {
	if e.Op != OpCall && e.Op != OpCast {
		return c.compileAnew(e)
	}
	if i := slices.IndexFunc(c.calls, func(call *compiledCall) bool { return Equal(call.expr, e) }); i >= 0 && e.Volatility() < Volatile {
		if c.calls[i].memo < 0 {
			c.calls[i].memo = c.repeats
			c.repeats++
		}
		return c.calls[i].eval, nil
	}
	compiled, err := c.compileAnew(e)
	if err != nil || len(c.calls) == maxCompiledCalls {
		return compiled, err
	}
	call := &compiledCall{e, compiled, -1}
	c.calls = append(c.calls, call)
	return call.eval, nil
}

// newFrame returns the frame of all rows of in, for nodes among which so many calls recur.
func newFrame(env *Env, in *batch.Batch, repeats int) frame {
	return frame{env: env, in: in, memos: make([]memo, repeats)}
}

func (c *compiledCall) eval(f frame) (batch.Vector, error) {
	if c.memo < 0 {
		return c.node(f)
	}
	m := &f.memos[c.memo]
	if values, known := m.valuesFor(f); known {
		return values, nil
	}
	values, err := c.node(f)
	*m = memo{values, f.picked}
	return values, err
}

// valuesFor fails unless the memo has all of the frame's rows.
func (m *memo) valuesFor(f frame) (values batch.Vector, known bool) {
	places := f.picked
	switch {
	case m.values.Len() == 0, m.picked != nil && f.picked == nil:
		return values, false
	case m.picked != nil:
		places = make([]int32, 0, len(f.picked))
		for place, row := range m.picked {
			if len(places) < len(f.picked) && row == f.picked[len(places)] {
				places = append(places, int32(place))
			}
		}
		if len(places) < len(f.picked) {
			return values, false
		}
	}
	if m.values.Len() == 1 || m.values.Len() == f.rows() {
		return m.values, true
	}
	return m.values.Take(places), true
}
