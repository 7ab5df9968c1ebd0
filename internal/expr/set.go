package expr

import (
	"slices"

	"ebb/internal/batch"
	"ebb/sql/types"
)

// setRows appends the next row of a set to out, or reports that there is none.
type setRows func(out []batch.Vector) bool

// defineSet adds a set-returning function. Whatever can fail must fail in open.
// A NULL argument yields no rows, unless the function takes NULL.
func defineSet(declaration string, open func(*call) (setRows, error), traits ...trait) *function {
	f := &function{open: open, traits: allOf(traits)}
	register(declaration, f)
	return f
}

// IsSetFunction reports whether a set-returning function has this name.
func IsSetFunction(name string) bool {
	return registry[name] != nil && registry[name].functions[0].open != nil
}

// SetColumns returns the columns that e yields if it is the call of a
// set-returning function, and otherwise nil. A lone column is named after the
// function unless it has a name of its own.
func (e *Expr) SetColumns() []types.Column {
	if e.Op != OpCall || !IsSetFunction(e.Name) {
		return nil
	}
	return registry[e.Name].functions[0].setColumns(e.Name, e.Type)
}

func (f *function) setColumns(name string, result types.Type) []types.Column {
	switch {
	case f.columns != nil:
		return f.columns
	case f.keyed:
		return []types.Column{{Name: "key", Type: types.Text}, {Name: "value", Type: result}}
	case f.column != "":
		return []types.Column{{Name: f.column, Type: result}}
	}
	return []types.Column{{Name: name, Type: result}}
}

// Expansion runs set-returning functions in step for each input row, and pads
// the shorter sets with NULL. It is safe for concurrent use.
type Expansion struct {
	compiler          compiler
	sets              []setCall
	columns           []types.Type
	ordinality, outer bool
}

type setCall struct {
	*site
	function *function
	args     []node
	// from and to bound the call's columns in the output.
	from, to int
}

// CompileExpansion prepares calls to be run; a scalar among them is a set of one
// row. Ordinality adds a bigint column that counts from 1 for each input row.
// Outer yields one row of NULLs where the calls yield none.
func CompileExpansion(calls []*Expr, ordinality, outer bool) (*Expansion, error) {
	x := &Expansion{ordinality: ordinality, outer: outer}
	for _, e := range calls {
		f, operands, columns := singleRow, []*Expr{e}, []types.Type{e.Type}
		if set := e.SetColumns(); set != nil {
			if f, operands, columns = e.function(), e.Args, types.Of(set); f == nil {
				return nil, noOverload(e.Name, baseTypesOf(e.Args))
			}
		}
		args, err := mapArgs(operands, x.compiler.compile)
		if err != nil {
			return nil, err
		}
		x.sets = append(x.sets, setCall{&site{result: e.Type}, f, args, len(x.columns), len(x.columns) + len(columns)})
		x.columns = append(x.columns, columns...)
	}
	if ordinality {
		x.columns = append(x.columns, types.Int8)
	}
	return x, nil
}

var singleRow = &function{traits: takesNull, open: func(c *call) (setRows, error) {
	value := c.value(0)
	return countedSet(1, func(out []batch.Vector, _ int) { out[0].Append(value) }), nil
}}

// countedSet returns a set of count rows, each appended by add.
func countedSet(count int, add func(out []batch.Vector, i int)) setRows {
	next := 0
	return func(out []batch.Vector) bool {
		if next >= count {
			return false
		}
		add(out, next)
		next++
		return true
	}
}

// Cursor yields the rows that an Expansion makes of one batch.
type Cursor struct {
	*Expansion
	// open holds each call's set for each input row that is left; nil is empty.
	open    []setRows
	row     int32
	ordinal int64
	// lastLen, the size of the batch before, is the guess for the next.
	lastLen int
}

// Open starts on a batch. Every error comes from here, before any output.
func (x *Expansion) Open(env *Env, in *batch.Batch) (*Cursor, error) {
	cursor := &Cursor{Expansion: x, open: make([]setRows, in.Len*len(x.sets))}
	if in.Len == 0 {
		return cursor, nil
	}
	for i, set := range x.sets {
		c, err := newCall(set.site, newFrame(env, in, x.compiler.repeats), set.args)
		if err != nil {
			return nil, err
		}
		for c.row = 0; c.row < in.Len; c.row++ {
			if !set.function.has(takesNull) && c.countNulls() > 0 {
				continue
			}
			if cursor.open[c.row*len(x.sets)+i], err = set.function.open(c); err != nil {
				return nil, err
			}
		}
	}
	return cursor, nil
}

func (c *call) countNulls() (count int64) {
	for i := range c.args {
		count += bit(c.isNull(i))
	}
	return count
}

// Next returns a batch of bounded size: for each of its rows the input row that
// it comes from, and the columns to append to that. No rows means the end.
func (c *Cursor) Next() (rows []int32, columns []batch.Vector) {
	if len(c.open) == 0 {
		return nil, nil
	}
	out := batch.New(c.columns, c.lastLen)
	rows = make([]int32, 0, c.lastLen)
	onlyWords := !slices.ContainsFunc(c.columns, func(t types.Type) bool { return !t.IsWord() })
	for len(c.open) > 0 && !out.Full() {
		// Any one row of bytes could fill the batch.
		wanted := 1
		if onlyWords {
			wanted = batch.TargetRows - out.Len
		}
		count := c.advance(out.Columns, wanted)
		ended := count < wanted
		if ended && c.outer && c.ordinal == 0 {
			count = 1
		}
		for range count {
			rows = append(rows, c.row)
		}
		out.Len += count
		for i := range out.Columns {
			for out.Columns[i].Len() < out.Len {
				out.Columns[i].AppendNull()
			}
		}
		if ended {
			c.open, c.row, c.ordinal = c.open[len(c.sets):], c.row+1, 0
		}
	}
	c.lastLen = out.Len
	return rows, out.Columns
}

// advance appends up to wanted rows of each of the current row's sets, and
// returns the most that any had.
func (c *Cursor) advance(out []batch.Vector, wanted int) (most int) {
	for i := range c.sets {
		next, columns, count := c.open[i], out[c.sets[i].from:c.sets[i].to], 0
		for next != nil && count < wanted && next(columns) {
			count++
		}
		if count < wanted {
			c.open[i] = nil
		}
		most = max(most, count)
	}
	if c.ordinality {
		for i := range int64(most) {
			out[len(out)-1].AppendWord(c.ordinal + i + 1)
		}
	}
	c.ordinal += int64(most)
	return most
}
