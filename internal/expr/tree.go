package expr

import (
	"slices"

	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// Equal reports whether a and b are the same expression.
func Equal(a, b *Expr) bool {
	return a == b || a != nil && b != nil && a.Op == b.Op && a.Type == b.Type && a.Index == b.Index && a.Name == b.Name &&
		a.Value.Same(b.Value) && slices.EqualFunc(a.Args, b.Args, Equal)
}

// Walk visits e and then, if visit returns true, each of its operands in turn.
func (e *Expr) Walk(visit func(*Expr) bool) {
	if visit(e) {
		for _, arg := range e.Args {
			arg.Walk(visit)
		}
	}
}

// Rewrite returns e with each node, from the leaves up, replaced by what change
// returns for it. Change must not alter its argument. Unchanged parts are shared.
func (e *Expr) Rewrite(change func(*Expr) *Expr) *Expr {
	args := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.Rewrite(change)
	}
	return change(e.withArgs(args))
}

func (e *Expr) withArgs(args []*Expr) *Expr {
	if slices.Equal(args, e.Args) {
		return e
	}
	changed := *e
	changed.Args = args
	return &changed
}

// Columns returns the input columns that e reads, in rising order.
func (e *Expr) Columns() []int {
	var columns []int
	e.Walk(func(part *Expr) bool {
		if part.Op == OpColumn {
			columns = append(columns, part.Index)
		}
		return true
	})
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Remap returns e with its columns renumbered.
func (e *Expr) Remap(renumber func(column int) int) *Expr {
	return e.Rewrite(func(part *Expr) *Expr {
		if part.Op == OpColumn {
			return Column(renumber(part.Index), part.Type)
		}
		return part
	})
}

// Substitute returns e with each column replaced by its definition.
func (e *Expr) Substitute(definitions []*Expr) *Expr {
	return e.Rewrite(func(part *Expr) *Expr {
		if part.Op == OpColumn {
			return definitions[part.Index]
		}
		return part
	})
}

// Conjuncts returns the conditions that And joins into e. Nil and TRUE have none.
func (e *Expr) Conjuncts() []*Expr {
	switch {
	case e == nil, e.isBoolean(true):
		return nil
	case e.Op != OpAnd:
		return []*Expr{e}
	}
	var conjuncts []*Expr
	for _, arg := range e.Args {
		conjuncts = append(conjuncts, arg.Conjuncts()...)
	}
	return conjuncts
}

func (e *Expr) contains(test func(*Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.contains(test) })
}

// maxCopiedNodes stops nested forms that repeat an operand from doubling without end.
const maxCopiedNodes = 1 << 20

// checkCopies fails if a form cannot afford to hold e that many times.
func (e *Expr) checkCopies(count int) error {
	nodes := 0
	if count > 1 && e.contains(func(*Expr) bool {
		nodes += count
		return nodes > maxCopiedNodes
	}) {
		return sqlerr.New(sqlerr.StatementTooComplex, "expression is too complex")
	}
	return nil
}

func (e *Expr) usesColumns() bool {
	return e.contains(func(part *Expr) bool { return part.Op == OpColumn })
}

func (e *Expr) isNull() bool { return e.Op == OpConstant && e.Value.Null }

func (e *Expr) isBoolean(truth bool) bool {
	return e.Op == OpConstant && e.Value.Same(types.BoolValue(truth))
}

func typesOf(args []*Expr) []types.Type {
	list := make([]types.Type, len(args))
	for i, arg := range args {
		list[i] = arg.Type
	}
	return list
}

func baseTypesOf(args []*Expr) []types.Type {
	list := typesOf(args)
	for i, t := range list {
		list[i] = t.Base()
	}
	return list
}

func mapArgs[T any](args []*Expr, change func(*Expr) (T, error)) ([]T, error) {
	changed := make([]T, len(args))
	for i, arg := range args {
		var err error
		if changed[i], err = change(arg); err != nil {
			return nil, err
		}
	}
	return changed, nil
}
