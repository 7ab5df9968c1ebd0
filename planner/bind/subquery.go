package bind

import (
	"strings"

	"ebb/internal/expr"
	"ebb/planner/decorrelate"
	"ebb/planner/logical"
	"ebb/planner/plan"
	"ebb/sql"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// nested binds a query that stands in an expression.
func (b *Binder) nested(q *sql.Query, s *scope) (Rows, error) {
	if s.steps == nil {
		return Rows{}, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in %s", strings.Replace(s.name, "expressions", "expression", 1))
	}
	rows, err := b.rows(q, s)
	if err == nil {
		rows.Node = b.guardSubquery(rows.Node, s)
	}
	return rows, err
}

func (b *Binder) subquery(e *sql.Subquery, s *scope) (*expr.Expr, error) {
	rows, err := b.nested(e.Query, s)
	if err != nil {
		return nil, err
	}
	g := b.Graph
	if e.Kind == sql.ExistsSubquery {
		column := g.NewColumn("exists", types.Bool)
		s.steps.add(b.joinStep(plan.Mark, rows.Node, column))
		return g.Ref(column), nil
	}
	if len(rows.Fields) != 1 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "subquery must return only one column")
	}
	field := rows.Fields[0]
	b.subqueryName = field.Name
	if e.Kind == sql.ArraySubquery {
		return b.arraySubquery(rows, s)
	}
	if decorrelate.HasOneRow(rows.Node) || hasLimitOfOne(rows.Node) {
		s.steps.add(b.joinStep(plan.Left, rows.Node, field.Column))
		return g.Ref(field.Column), nil
	}
	// The error is left to the expression, so that only a row which asks raises it.
	count, value := g.NewColumn("rows", types.Int8), g.NewColumn(field.Name, g.Columns[field.Column].Type.Base())
	calls := []plan.AggregateCall{{Name: "count"}, {Name: logical.SingleValue, Args: []int{field.Column}}}
	total := g.New(&plan.Aggregate{Calls: calls, Expiry: plan.Expiry{Auxiliary: true}}, []int{count, value}, rows.Node)
	s.steps.add(b.joinStep(plan.Inner, total, value))
	single := onlyIf(logical.Call("ebb_at_most_one_row", g.Ref(count)), g.Ref(value))
	return withModifiers(single, g.Columns[field.Column].Type)
}

// withModifiers gives an aggregate's result back the length or precision of its input's type.
func withModifiers(e *expr.Expr, t types.Type) (*expr.Expr, error) {
	if t == t.Base() {
		return e, nil
	}
	return expr.Coerce(e, t, expr.Explicit)
}

func hasLimitOfOne(n *logical.Node) bool {
	switch op := n.Op.(type) {
	case *logical.Extend:
		return hasLimitOfOne(n.Inputs[0])
	case *plan.Sort:
		return op.Limit != nil && op.Limit.Op == expr.OpConstant && op.Limit.Value.Word == 1
	}
	return false
}

func (b *Binder) arraySubquery(rows Rows, s *scope) (*expr.Expr, error) {
	g := b.Graph
	element := rows.Fields[0].Column
	_, t, err := expr.ResolveAggregate("array_agg", []*expr.Expr{g.Ref(element)})
	if err != nil {
		return nil, err
	}
	array := g.NewColumn("array", t)
	call := plan.AggregateCall{Name: "array_agg", Args: []int{element}, Order: rows.order}
	total := g.New(&plan.Aggregate{Calls: []plan.AggregateCall{call}, Expiry: plan.Expiry{Auxiliary: true}}, []int{array}, rows.Node)
	s.steps.add(b.joinStep(plan.Inner, total, array))
	filled := logical.Must(expr.Coalesce(g.Ref(array), expr.Constant(t, types.Value{})))
	return withModifiers(filled, types.ArrayOf(g.Columns[element].Type))
}

// joinStep joins the rows to a subquery, with no condition but its own.
func (b *Binder) joinStep(kind plan.JoinKind, subquery *logical.Node, column int) *step {
	return &step{subquery: subquery, column: column, build: func(input *logical.Node) *logical.Node {
		if kind == plan.Mark {
			return decorrelate.Join(b.Graph, kind, input, subquery, nil, column)
		}
		return decorrelate.Join(b.Graph, kind, input, subquery, nil)
	}}
}

// filters binds a WHERE or HAVING clause into steps that keep the rows which
// meet it. Plain conditions come first, and EXISTS and IN become semi or anti joins.
func (b *Binder) filters(context string, condition sql.Expr, s *scope) ([]*step, error) {
	if condition == nil {
		return nil, nil
	}
	conjuncts := conjunctsOf(condition, s.groups)
	if len(conjuncts) > 1 {
		context = "AND"
	}
	var plain []*expr.Expr
	later := &steps{}
	c := s.clause
	c.steps = later
	s = s.in(c)
	for _, conjunct := range conjuncts {
		if joined, err := b.semiJoin(conjunct, true, s); err != nil {
			return nil, at(conjunct, err)
		} else if joined {
			continue
		}
		before := len(later.list)
		bound, err := b.condition(context, conjunct, s)
		if err != nil {
			return nil, err
		}
		if len(later.list) > before {
			later.add(b.filterStep(bound))
		} else {
			plain = append(plain, bound)
		}
	}
	return append([]*step{b.filterStep(expr.And(plain...))}, later.list...), nil
}

func (b *Binder) filterStep(condition *expr.Expr) *step {
	return &step{operands: []**expr.Expr{&condition}, column: noColumn, build: func(input *logical.Node) *logical.Node {
		return b.Graph.Filter(input, condition)
	}}
}

// conjunctsOf splits e at each AND, but leaves the keys of g, which may be nil, whole.
func conjunctsOf(e sql.Expr, g *grouping) []sql.Expr {
	and, ok := e.(*sql.And)
	if !ok || g.repeatedKey(e) != nil {
		return []sql.Expr{e}
	}
	var list []sql.Expr
	for _, arg := range and.Args {
		list = append(list, conjunctsOf(arg, g)...)
	}
	return list
}

// semiJoin adds the step that keeps the rows for which e is true or, if wanted
// is not set, false. It does nothing unless e is a test of a subquery.
func (b *Binder) semiJoin(e sql.Expr, wanted bool, s *scope) (bool, error) {
	if s.groups.repeatedKey(e) != nil {
		return false, nil
	}
	switch e := e.(type) {
	case *sql.Not:
		return b.semiJoin(e.X, !wanted, s)
	case *sql.Subquery:
		if e.Kind != sql.ExistsSubquery {
			break
		}
		rows, err := b.nested(e.Query, s)
		if err != nil {
			return false, err
		}
		kind := plan.Anti
		if wanted {
			kind = plan.Semi
		}
		s.steps.add(b.joinStep(kind, rows.Node, noColumn))
		return true, nil
	case *sql.Quantified:
		if e.Query == nil {
			break
		}
		m, err := b.membership(e, s)
		if err != nil {
			return false, err
		}
		build := m.keepFalse
		if wanted != e.All {
			build = m.keepTrue
		}
		s.steps.add(m.step(noColumn, build))
		return true, nil
	}
	return false, nil
}
