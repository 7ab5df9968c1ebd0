// Package decorrelate turns a join whose right input reads columns of its left
// input, as a correlated subquery or a LATERAL item does, into plain operators.
//
// It first tries to lift the correlated conditions out of the right input and
// into the join. Where that cannot be done, it runs the right input once for
// each distinct combination of the outer values, and joins the results back.
package decorrelate

import (
	"slices"

	"ebb/internal/expr"
	"ebb/planner/logical"
	"ebb/planner/plan"
)

// Join is logical.Graph.Join for a right input that may read the left's
// columns. The kind is not Full.
func Join(g *logical.Graph, kind plan.JoinKind, left, right *logical.Node, conditions []*expr.Expr, defines ...int) *logical.Node {
	if kind == plan.Left && logical.And(conditions...) == nil && HasOneRow(right) {
		kind = plan.Inner
	}
	if kind == plan.Inner && right.IsUnit() {
		return g.Filter(left, conditions...)
	}
	if kind == plan.Inner && left.IsUnit() {
		return g.Filter(right, conditions...)
	}
	d := &decorrelator{g: g, outer: right.Outer.Intersect(left.Output)}
	if d.outer.Empty() {
		return g.Join(kind, left, right, conditions, defines...)
	}
	if joined := d.peel(kind, left, right, conditions, defines); joined != nil {
		return joined
	}
	if lifted, correlated := d.lift(right); lifted != nil {
		return g.Join(kind, left, lifted, slices.Concat(correlated, conditions), defines...)
	}
	return d.joinByDomain(kind, left, right, conditions, defines)
}

// HasOneRow reports whether n is sure to yield exactly one row.
func HasOneRow(n *logical.Node) bool {
	switch op := n.Op.(type) {
	case *logical.Extend:
		return HasOneRow(n.Inputs[0])
	case *plan.Aggregate:
		return len(op.Keys) == 0
	case *plan.Values:
		return len(op.Rows) == 1
	}
	return false
}

type decorrelator struct {
	g *logical.Graph
	// outer holds the columns of the left input that the right one reads.
	outer logical.Set
}

func (d *decorrelator) correlated(e *expr.Expr) bool { return logical.ColumnsOf(e).Meets(d.outer) }

// peel moves the right input's top operator above or into the join. It returns
// nil if it cannot.
func (d *decorrelator) peel(kind plan.JoinKind, left, right *logical.Node, conditions []*expr.Expr, defines []int) *logical.Node {
	g := d.g
	switch op := right.Op.(type) {
	case *plan.Filter:
		return Join(g, kind, left, right.Inputs[0], slices.Concat(op.Condition.Conjuncts(), conditions), defines...)
	case *logical.Extend:
		if kind == plan.Inner {
			return g.Filter(g.Rebuild(right, op, Join(g, kind, left, right.Inputs[0], nil)), conditions...)
		}
		if logical.YieldsRight(kind) {
			return nil
		}
		if inlined := logical.Inline(expr.And(conditions...), right); inlined != nil {
			return Join(g, kind, left, right.Inputs[0], inlined.Conjuncts(), defines...)
		}
	case *plan.Expand:
		if kind == plan.Inner {
			return g.Filter(g.Rebuild(right, op, Join(g, kind, left, right.Inputs[0], nil)), conditions...)
		}
		if kind == plan.Left && right.Inputs[0].IsUnit() && logical.And(conditions...) == nil {
			return g.Rebuild(right, &plan.Expand{Calls: op.Calls, Ordinality: op.Ordinality, Outer: true}, left)
		}
	case *plan.Aggregate:
		if kind != plan.Inner || len(op.Keys) > 0 {
			return nil
		}
		if input, keys, correlated := d.liftToKeys(right.Inputs[0], nil); input != nil {
			return g.Filter(d.joinTotals(left, right, logical.WithKeys(op, keys), input, correlated), conditions...)
		}
	}
	return nil
}

// joinTotals joins left to what was an aggregate with no keys, and has gained
// some. A left row that finds no group gets the results of an empty input.
func (d *decorrelator) joinTotals(left, totals *logical.Node, grouped any, input *logical.Node, conditions []*expr.Expr) *logical.Node {
	g := d.g
	op, _ := totals.Op.(*plan.Aggregate)
	defines := slices.Clone(totals.Defines)
	var counts []int
	var orZero []*expr.Expr
	for i, call := range op.Calls {
		if call.Name == "count" || call.Name == "approx_count_distinct" {
			counts = append(counts, defines[i])
			defines[i] = g.Copies(defines[i : i+1])[0]
			orZero = append(orZero, logical.Must(expr.Coalesce(g.Ref(defines[i]), logical.Bigint(0))))
		}
	}
	groups := g.Labelled(g.New(grouped, defines, input), totals.Labels...)
	return g.Extend(g.Join(plan.Left, left, groups, conditions), counts, orZero)
}
