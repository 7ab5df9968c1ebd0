package bind

import (
	"slices"
	"strings"

	"ebb/internal/expr"
	"ebb/planner/logical"
	"ebb/planner/plan"
	"ebb/sql"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// aggregateCall is a bound call of an aggregate or a window function.
type aggregateCall struct {
	name     string
	args     []*expr.Expr
	distinct bool
	order    []sortExpr
	// filter is TRUE if there is none.
	filter *expr.Expr
	result types.Type
	// column holds the result.
	column int
}

// sortExpr is a sort key that is not yet a column.
type sortExpr struct {
	expr                   *expr.Expr
	descending, nullsFirst bool
}

func (c *aggregateCall) operands() []**expr.Expr {
	operands := []**expr.Expr{&c.filter}
	for i := range c.args {
		operands = append(operands, &c.args[i])
	}
	for i := range c.order {
		operands = append(operands, &c.order[i].expr)
	}
	return operands
}

func (c *aggregateCall) equal(other *aggregateCall) bool {
	return c.name == other.name && c.distinct == other.distinct && expr.Equal(c.filter, other.filter) &&
		slices.EqualFunc(c.args, other.args, expr.Equal) && sameOrder(c.order, other.order)
}

func sameOrder(a, b []sortExpr) bool {
	return slices.EqualFunc(a, b, func(a, b sortExpr) bool {
		return a.descending == b.descending && a.nullsFirst == b.nullsFirst && expr.Equal(a.expr, b.expr)
	})
}

// insideAggregate is the name of the clause that an aggregate's arguments are.
const insideAggregate = "aggregate function calls"

func (b *Binder) aggregate(e *sql.Call, s *scope) (*expr.Expr, error) {
	inside := clause{name: insideAggregate}
	if s.groups != nil {
		inside.steps = &s.groups.before
	}
	call, err := b.aggregateCall(e, s.in(inside))
	if err != nil {
		return nil, err
	}
	switch owner := ownerOf((&step{operands: call.operands()}).reads(), s); {
	case owner.name == insideAggregate:
		return nil, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot be nested")
	case owner.groups == nil:
		return nil, sqlerr.New(sqlerr.GroupingError, "aggregate functions are not allowed in %s", owner.name)
	default:
		groups := owner.groups
		if i := slices.IndexFunc(groups.calls, call.equal); i >= 0 {
			return b.Graph.Ref(groups.calls[i].column), nil
		}
		call.column = b.Graph.NewColumn(call.name, call.result)
		groups.calls = append(groups.calls, call)
		return b.Graph.Ref(call.column), b.spend(len(groups.calls) / 8)
	}
}

// ownerOf returns the query that computes an aggregate or a GROUPING: the
// innermost whose columns it reads.
func ownerOf(read logical.Set, s *scope) *scope {
	var owner *scope
	for level := s.outer; level != nil && !read.Empty(); level = level.outer {
		for column := range read.All() {
			if level.owns(column) {
				read = read.Minus(logical.SetOf(column))
				if owner == nil {
					owner = level
				}
			}
		}
	}
	if owner == nil || !read.Empty() {
		return s
	}
	return owner
}

func (b *Binder) aggregateCall(e *sql.Call, s *scope) (*aggregateCall, error) {
	ordered := strings.HasPrefix(e.Name, "percentile_")
	switch {
	case ordered && !e.WithinGroup:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", e.Name)
	case e.Name == "count" && len(e.Args) == 0 && !e.Star:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	}
	call := &aggregateCall{name: e.Name, distinct: e.Distinct, filter: expr.Boolean(true)}
	written := e.Args
	if e.Name == "count" && len(written) == 1 && isRow(written[0]) {
		// To be counted, a row need only be told from others, as an array of its fields is.
		row, _ := written[0].(*sql.Row)
		written = []sql.Expr{&sql.Call{Pos: row.Pos, Name: "jsonb_build_array", Args: row.Fields}}
	}
	args, err := mapped(written, func(e sql.Expr) (*expr.Expr, error) { return b.folded(e, s) })
	if err != nil {
		return nil, err
	}
	if call.order, err = b.sortExprs(e.OrderBy, s); err != nil {
		return nil, err
	}
	if e.Filter != nil {
		if call.filter, err = b.condition("FILTER", e.Filter, s.in(clause{name: "FILTER", steps: s.steps})); err != nil {
			return nil, err
		}
	}
	if e.WithinGroup {
		if slices.ContainsFunc(args, func(arg *expr.Expr) bool { return !logical.ColumnsOf(arg).Empty() }) {
			return nil, sqlerr.Unsupported("a direct argument of %s that reads columns", e.Name)
		}
		for _, key := range slices.Backward(call.order) {
			args = slices.Insert(args, 0, key.expr)
		}
	}
	if call.args, call.result, err = expr.ResolveAggregate(e.Name, args); err != nil {
		return nil, err
	}
	if call.result, err = expr.AggregateType(e.Dialect, e.Name, call.args, call.result); err != nil {
		return nil, err
	}
	if e.WithinGroup && !ordered {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", e.Name)
	}
	for i, key := range call.order {
		// A key that is also an argument takes the argument's cast, and so its column.
		same := slices.IndexFunc(args, func(arg *expr.Expr) bool { return expr.Equal(arg, key.expr) })
		if same >= 0 && (e.Distinct || ordered) {
			call.order[i].expr = call.args[same]
		} else if e.Distinct {
			return nil, fail(e.OrderBy[i].Expr, sqlerr.InvalidColumnReference,
				"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
	}
	return call, nil
}

func (b *Binder) sortExprs(order []sql.Order, s *scope) ([]sortExpr, error) {
	return mapped(order, func(key sql.Order) (sortExpr, error) {
		e, err := b.folded(key.Expr, s)
		if err != nil {
			return sortExpr{}, err
		}
		return sortExpr{expr.Known(e), key.Descending, key.NullsFirst}, nil
	})
}

func sortKeys(computer *logical.Computer, order []sortExpr) []plan.SortKey {
	var keys []plan.SortKey
	for _, key := range order {
		column := computer.Column("order", key.expr)
		if !slices.ContainsFunc(keys, func(earlier plan.SortKey) bool { return earlier.Column == column }) {
			keys = append(keys, plan.SortKey{Column: column, Descending: key.descending, NullsFirst: key.nullsFirst})
		}
	}
	return keys
}

// overColumns returns the call with its operands computed as columns.
func (c *aggregateCall) overColumns(computer *logical.Computer) plan.AggregateCall {
	call := plan.AggregateCall{Name: c.name, Distinct: c.distinct}
	guarded := func(e *expr.Expr) *expr.Expr { return e }
	if logical.And(c.filter) != nil {
		filter := computer.Column("filter", c.filter)
		call.Filter = &filter
		// A row that the filter leaves out must not make an argument fail.
		guarded = func(e *expr.Expr) *expr.Expr {
			if !e.CanFail() {
				return e
			}
			return onlyIf(c.filter, e)
		}
	}
	for _, arg := range c.args {
		call.Args = append(call.Args, computer.Column("argument", guarded(expr.Known(arg))))
	}
	order := slices.Clone(c.order)
	for i := range order {
		order[i].expr = guarded(order[i].expr)
	}
	call.Order = sortKeys(computer, order)
	return call
}
