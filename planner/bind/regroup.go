package bind

import (
	"slices"

	"ebb/internal/expr"
	"ebb/planner/logical"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// regroup rewrites the steps that come after an aggregation to read its keys,
// and refuses any other use of the ungrouped columns. A column whose value
// follows from the keys becomes one more key.
func (b *Binder) regroup(g *grouping, s *scope, ungrouped logical.Set, after []*step) error {
	if session := s.session(); session != nil {
		ungrouped = ungrouped.With(session.start, session.end)
	}
	var always logical.Set
	for i, key := range g.keys {
		if !slices.ContainsFunc(g.sets, func(set []int) bool { return !slices.Contains(set, i) }) {
			always = always.With(key.column)
		}
	}
	isKey := func(column int) bool {
		return slices.ContainsFunc(g.keys, func(key groupKey) bool { return key.column == column })
	}
	isStray := func(e *expr.Expr) bool {
		return e.Op == expr.OpColumn && ungrouped.Has(e.Index) && !isKey(e.Index) && !b.follows(e.Index, always, s)
	}
	admit := func(column int) bool {
		if isKey(column) {
			return true
		}
		if !b.follows(column, always, s) {
			return false
		}
		for i := range g.sets {
			g.sets[i] = append(g.sets[i], len(g.keys))
		}
		g.keys = append(g.keys, groupKey{expr: b.Graph.Ref(column), column: column})
		return true
	}
	// Operators close a window by its end.
	for column := range always.All() {
		if other, ok := b.fixes[column]; ok && other.isEnd && ungrouped.Has(other.column) {
			admit(other.column)
		}
	}
	// What is left that looks like a key can be computed from the other keys. Whether
	// PostgreSQL does so or reads the key depends on more than the bound expression tells.
	isAmbiguous := func(e *expr.Expr) bool {
		i := g.lookalikeOf(e)
		return i >= 0 && (!always.Has(g.keys[i].column) || !logical.ColumnsOf(e).Intersect(ungrouped).Within(always))
	}
	var stray *expr.Expr
	for _, st := range after {
		for _, operand := range st.operands {
			*operand = b.readingKeys(*operand, g, isStray)
			if logical.Contains(*operand, isAmbiguous) {
				return respelledKey()
			}
			(*operand).Walk(func(e *expr.Expr) bool {
				if stray == nil && e.Op == expr.OpColumn && ungrouped.Has(e.Index) && !admit(e.Index) {
					stray = e
				}
				return stray == nil
			})
		}
		if stray != nil {
			return sqlerr.New(sqlerr.GroupingError, `column "%s" must appear in the GROUP BY clause or be used in an aggregate function`,
				s.qualifiedName(stray.Index)).At(b.positionOf(stray))
		}
		if st.subquery == nil {
			continue
		}
		for column := range st.subquery.Outer.Intersect(ungrouped).All() {
			if !admit(column) {
				return sqlerr.New(sqlerr.GroupingError, `subquery uses ungrouped column "%s" from outer query`, s.qualifiedName(column)).
					At(b.positionOf(b.Graph.Ref(column)))
			}
		}
	}
	return nil
}

// follows reports whether a column has one value in each group: the keys include
// its table's primary key, or the other bound of its window.
func (b *Binder) follows(column int, keys logical.Set, s *scope) bool {
	for key := range keys.All() {
		if other, ok := b.fixes[key]; ok && other.column == column {
			return true
		}
	}
	return slices.ContainsFunc(s.items, func(it item) bool {
		return len(it.key) > 0 && logical.SetOf(it.key...).Within(keys) && it.has(column)
	})
}

// readingKeys returns e with the largest parts that are keys read from their columns.
// IsStray tells the references to columns that have no one value in a group.
func (b *Binder) readingKeys(e *expr.Expr, g *grouping, isStray func(*expr.Expr) bool) *expr.Expr {
	// A constant is a key only where GROUP BY names it.
	if i := g.placeOf(e); i >= 0 && (!isFixed(e) || e == g.keys[i].expr) {
		return b.Graph.Ref(g.keys[i].column)
	}
	rewritten := e
	if len(e.Args) > 0 {
		copied := *e
		rewritten, copied.Args = &copied, make([]*expr.Expr, len(e.Args))
		for i, arg := range e.Args {
			copied.Args[i] = b.readingKeys(arg, g, isStray)
		}
	}
	if g.impliedValues[e] {
		g.impliedValues[rewritten] = true
		return rewritten
	}
	if i := g.lookalikeOf(e); i >= 0 && logical.Contains(rewritten, isStray) {
		return b.Graph.Ref(g.keys[i].column)
	}
	return b.readingMergedKeys(e, rewritten, g, isStray)
}

// readingMergedKeys finds the keys whose outline was lost when e was built: AND and OR
// take in the operands of their own kind, and two NOTs cancel. What only looks like
// such a key is not one, so it changes just the parts that would be refused otherwise.
func (b *Binder) readingMergedKeys(e, rewritten *expr.Expr, g *grouping, isStray func(*expr.Expr) bool) *expr.Expr {
	refused := func(part *expr.Expr) bool { return logical.Contains(part, isStray) }
	equal := func(x, y *expr.Expr) bool { return b.spend(1) == nil && expr.Equal(x, y) }
	operands := e.Args
	for _, key := range g.keys {
		if e.Type != types.Bool || key.expr.Type != types.Bool {
			continue
		}
		core, value := key.value, b.Graph.Ref(key.column)
		if core.Op == expr.OpNot {
			core, value = core.Args[0], expr.Not(value)
		}
		if expr.Equal(core, e) && refused(rewritten) {
			return value
		}
		if core.Op != e.Op || e.Op != expr.OpAnd && e.Op != expr.OpOr {
			continue
		}
		for i, n := 0, len(core.Args); i+n <= len(operands); i++ {
			if slices.EqualFunc(operands[i:i+n], core.Args, equal) && slices.ContainsFunc(rewritten.Args[i:i+n], refused) {
				operands = slices.Concat(operands[:i], []*expr.Expr{value}, operands[i+n:])
				rewritten.Args = slices.Replace(rewritten.Args, i, i+n, value)
			}
		}
	}
	return rewritten
}

// positionOf returns where the statement has this very reference to a column or,
// failing that, its last one.
func (b *Binder) positionOf(e *expr.Expr) int {
	position := 0
	for _, ref := range b.references {
		if ref.expr == e {
			return ref.Position()
		} else if ref.expr.Index == e.Index {
			position = ref.Position()
		}
	}
	return position
}
