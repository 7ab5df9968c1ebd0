package expr

import (
	"slices"

	"ebb/internal/batch"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// Program evaluates an expression a batch at a time. It is safe for concurrent use.
type Program struct {
	root    node
	result  types.Type
	repeats int
}

// A node yields a value for each row of a frame, or one value that stands for all.
type node func(f frame) (batch.Vector, error)

// A frame is the rows that a node works on. It is never empty.
type frame struct {
	env *Env
	in  *batch.Batch
	// picked lists the rows of in, or is nil for all of them.
	picked []int32
	memos  []memo
}

func (f frame) rows() int {
	if f.picked != nil {
		return len(f.picked)
	}
	return f.in.Len
}

// narrow returns the frame of some of f's rows, given in rising order.
func (f frame) narrow(rows []int32) frame {
	switch {
	case len(rows) == f.rows():
	case f.picked == nil:
		f.picked = rows
	default:
		picked := make([]int32, len(rows))
		for i, row := range rows {
			picked[i] = f.picked[row]
		}
		f.picked = picked
	}
	return f
}

// Compile prepares e to be run.
func Compile(e *Expr) (*Program, error) {
	var c compiler
	root, err := c.compile(e)
	if err != nil {
		return nil, err
	}
	return &Program{root, e.Type, c.repeats}, nil
}

// Eval returns the expression's value for each row of in. The result may share
// storage with in, with env's parameters and with other results, so it must not
// be changed. If any row fails, Eval fails.
func (p *Program) Eval(env *Env, in *batch.Batch) (batch.Vector, error) {
	if in.Len == 0 {
		return batch.NewVector(p.result, 0), nil
	}
	v, err := p.root(newFrame(env, in, p.repeats))
	if err != nil || v.Len() != 1 || in.Len == 1 {
		return v, err // a column that a scan left out passes through empty
	}
	return batch.Constant(v.Type, v.Value(0), in.Len), nil
}

// Filter returns the rows of in for which the expression is true.
func (p *Program) Filter(env *Env, in *batch.Batch) (*batch.Batch, error) {
	holds, err := p.Eval(env, in)
	if err != nil {
		return nil, err
	}
	return in.Keep(holds.TrueRows()), nil
}

func (c *compiler) compileAnew(e *Expr) (node, error) {
	t := e.Type
	switch e.Op {
	case OpColumn:
		return columnNode(e.Index, t), nil
	case OpConstant:
		v := batch.Constant(t, e.Value, 1)
		return func(frame) (batch.Vector, error) { return v, nil }, nil
	case OpParam:
		return paramNode(e.Index, t), nil
	case OpIn:
		return c.compileIn(e)
	}
	f, operands := e.function(), e.Args
	if f != nil && f.has(takesIntegers) {
		operands = withoutNumericCasts(operands)
	}
	args, err := mapArgs(operands, c.compile)
	if err != nil {
		return nil, err
	}
	switch e.Op {
	case OpAnd, OpOr:
		return junctionNode(e, args), nil
	case OpCase:
		return caseNode(t, args), nil
	case OpCoalesce:
		return coalesceNode(t, args), nil
	}
	switch {
	case f == nil, f.rewrite != nil:
		return nil, noOverload(e.Name, baseTypesOf(e.Args))
	case f.open != nil:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "set-valued function called in context that cannot accept a set")
	case e.Op == OpAny, e.Op == OpAll:
		f = quantifier(e, f)
	}
	return callNode(e, f, args), nil
}

func columnNode(index int, t types.Type) node {
	return func(f frame) (batch.Vector, error) {
		v := f.in.Columns[index]
		if f.picked != nil {
			v = v.Take(f.picked)
		}
		v.Type = t
		return v, nil
	}
}

func paramNode(index int, t types.Type) node {
	return func(f frame) (batch.Vector, error) {
		if index >= len(f.env.Params) {
			return batch.Vector{}, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", index+1)
		}
		return batch.Constant(t, f.env.Params[index], 1), nil
	}
}

func callNode(e *Expr, fn *function, args []node) node {
	at := &site{result: e.Type}
	return func(f frame) (batch.Vector, error) {
		if fn.has(needsSession) && f.env.Session == nil {
			return batch.Vector{}, sqlerr.Unsupported("%s() outside a session", e.Name)
		}
		c, err := newCall(at, f, args)
		if err != nil {
			return batch.Vector{}, err
		}
		if fn.has(volatile) {
			c.rows = f.rows()
		}
		v, err := fn.apply(c)
		if err != nil {
			return v, err
		}
		return v, f.env.Meter.Add(len(v.Data) + 8*len(v.Words))
	}
}

// newCall evaluates the arguments of a call. If none varies, it has one row.
func newCall(at *site, f frame, args []node) (*call, error) {
	c := &call{site: at, env: f.env, args: make([]batch.Vector, len(args)), rows: 1}
	for i, arg := range args {
		var err error
		if c.args[i], err = arg(f); err != nil {
			return nil, err
		}
		c.rows = max(c.rows, c.args[i].Len())
	}
	return c, nil
}

// apply runs f and, if it is strict, makes NULL each row with a NULL argument.
func (f *function) apply(c *call) (batch.Vector, error) {
	if f.has(takesNull) {
		return f.run(c)
	}
	for i := range c.args {
		arg := &c.args[i]
		if arg.Len() > 1 {
			c.nulls = eitherNull(c.nulls, arg.Nulls)
		} else if arg.IsNull(0) {
			return batch.Constant(c.result, types.Null, 1), nil
		}
	}
	out, err := f.run(c)
	if err != nil || c.nulls == nil || f == relabel {
		return out, err
	}
	out.Nulls = eitherNull(out.Nulls, c.nulls)
	words := out.Words[:len(c.nulls)]
	for i, null := range c.nulls {
		words[i] &= bit(null) - 1
	}
	return out, nil
}

// eitherNull merges two lists of NULL marks, and changes neither.
func eitherNull(a, b []bool) []bool {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	merged := slices.Clone(a)
	for i, null := range b {
		merged[i] = bit(merged[i])|bit(null) != 0
	}
	return merged
}
