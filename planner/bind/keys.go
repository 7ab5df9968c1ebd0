package bind

import (
	"slices"

	"ebb/internal/expr"
	"ebb/sql"
	"ebb/sql/sqlerr"
)

// Most keys are known again by their bound value. Two kinds go by their spelling. One has
// a subquery, and each binding of that gives another column. The other is computed under
// several grouping sets: it is NULL in the sets that lack it, so it must not be mistaken
// for what binding and folding merely make look like it.

// addKey returns the place of the key that a target is, and adds it if it is new.
func (b *Binder) addKey(g *grouping, t *target, hasSubquery bool, s *scope) (int, error) {
	value, written := expr.Known(t.value), t.written
	key := groupKey{name: t.name, expr: value, value: value}
	if hasSubquery {
		key.isSpelled = func(e sql.Expr) bool { return sql.Same(written, e) }
	}
	place := g.placeOf(value)
	if g.hasSeveralSets() && !isFixed(value) && !isBareColumn(written, value) {
		if place = g.placeOfSpelling(written); place >= 0 {
			return place, nil
		}
		if g.lookalikeOf(value) >= 0 {
			return 0, respelledKey()
		}
		if key.expr = b.hoist(value, s); !hasSubquery {
			synonyms := sql.Synonyms(s.nameOneColumn)
			key.isSpelled = func(e sql.Expr) bool { return synonyms.Same(written, e) }
		}
	}
	if place < 0 {
		place, g.keys = len(g.keys), append(g.keys, key)
	} else if hasSubquery {
		g.keys[place].isSpelled = key.isSpelled
	}
	return place, nil
}

func isFixed(e *expr.Expr) bool { return e.Op == expr.OpConstant || e.Op == expr.OpParam }

// isBareColumn reports whether a target names a column, with at most casts to its own type.
func isBareColumn(written sql.Expr, value *expr.Expr) bool {
	switch e := written.(type) {
	case nil, *sql.ColumnRef:
		return true
	case *sql.Cast:
		return value.Op == expr.OpColumn && isBareColumn(e.X, value)
	}
	return false
}

func (s *scope) nameOneColumn(a, b *sql.ColumnRef) bool {
	first, _ := s.find(a)
	second, _ := s.find(b)
	return len(first) == 1 && slices.Equal(first, second)
}

func (g *grouping) hasSeveralSets() bool { return g != nil && g.implied != nil }

func (g *grouping) placeOfSpelling(e sql.Expr) int {
	return slices.IndexFunc(g.keys, func(key groupKey) bool { return key.isSpelled != nil && key.isSpelled(e) })
}

// repeatedKey returns the key that e spells again, or nil.
func (g *grouping) repeatedKey(e sql.Expr) *expr.Expr {
	if g == nil || g.implied[e] {
		return nil
	}
	if i := g.placeOfSpelling(e); i >= 0 {
		return g.keys[i].expr
	}
	return nil
}

// lookalikeOf returns the place of a key that computes the same as e, or -1.
func (g *grouping) lookalikeOf(e *expr.Expr) int {
	if e.Op == expr.OpColumn || isFixed(e) || g.impliedValues[e] {
		return -1
	}
	return slices.IndexFunc(g.keys, func(key groupKey) bool { return expr.Equal(key.value, e) })
}

// noteNegated notes the tests that the parser has made of IS NOT NULL, NOT BETWEEN and their
// kin. Unlike a NOT that was written first, theirs does not stand before its operand.
func (g *grouping) noteNegated(e *sql.Not) {
	// NOT IN with a subquery is the negation of IN in PostgreSQL too.
	if _, isQuantified := e.X.(*sql.Quantified); isQuantified || !g.hasSeveralSets() || e.Position() < e.X.Position() {
		return
	}
	g.implied[e.X] = true
	if between, ok := e.X.(*sql.And); ok {
		for _, bound := range between.Args {
			g.implied[bound] = true
		}
	}
}

func respelledKey() error {
	return sqlerr.Unsupported("another spelling of a key of ROLLUP, CUBE or GROUPING SETS").
		WithHint("Write the expression as GROUP BY does, or compute it in a subquery in FROM.")
}
