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

// windowCall is a call with an OVER clause.
type windowCall struct {
	*aggregateCall
	partition []*expr.Expr
	rowOrder  []sortExpr
	frame     plan.Frame
	offset    int64
}

// windowFunctions holds the argument counts of each function that needs OVER
// and that the operator computes. The others have none.
var windowFunctions = map[string][]int{
	"row_number": {0}, "rank": {0}, "dense_rank": {0},
	"lag": {1, 2, 3}, "lead": {1, 2, 3}, "first_value": {1}, "last_value": {1},
	"ntile": {}, "percent_rank": {}, "cume_dist": {}, "nth_value": {},
}

func (c *windowCall) isRanking() bool { return slices.Equal(windowFunctions[c.name], []int{0}) }

const insideWindow = "window function calls"

func (b *Binder) over(e *sql.Call, s *scope) (*expr.Expr, error) {
	switch {
	case s.name == insideWindow:
		return nil, sqlerr.New(sqlerr.WindowingError, "window function calls cannot be nested")
	case s.name == insideAggregate:
		return nil, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot contain window function calls")
	case !s.windows:
		return nil, sqlerr.New(sqlerr.WindowingError, "window functions are not allowed in %s", s.name)
	}
	if place, counts := countArguments[e.Name]; counts && place < len(e.Args) && b.isNullCount(e.Args[place]) {
		return b.nullWindow(e, place, s)
	}
	if derived := derivedWindows[e.Name]; derived != nil {
		return b.derivedWindow(e, derived, s)
	}
	call, err := b.windowCall(e, s.in(clause{name: insideWindow, steps: s.steps, groups: s.groups}))
	if err != nil {
		return nil, err
	}
	inside := s.in(clause{name: "window definitions", steps: s.steps, groups: s.groups})
	if call.partition, err = mapped(e.Over.PartitionBy, func(e sql.Expr) (*expr.Expr, error) { return b.folded(e, inside) }); err != nil {
		return nil, err
	}
	if call.rowOrder, err = b.sortExprs(e.Over.OrderBy, inside); err != nil {
		return nil, err
	}
	if frame := e.Over.Frame; !frame.Rows && (frame.Start.Offset != nil || frame.End.Offset != nil) {
		// A date less an interval is a timestamp, and a bound has its key's type.
		if len(call.rowOrder) == 1 && call.rowOrder[0].expr.Type == types.Date {
			call.rowOrder[0].expr = logical.Must(expr.Coerce(call.rowOrder[0].expr, types.Timestamp, expr.Implicit))
		}
	}
	if call.frame, err = b.frame(e.Over, call.rowOrder); err != nil {
		return nil, err
	}
	for _, st := range s.steps.list {
		if st.window != nil && st.window.equal(call) {
			return b.Graph.Ref(st.column), nil
		}
	}
	operands := call.operands()
	for i := range call.partition {
		operands = append(operands, &call.partition[i])
	}
	for i := range call.rowOrder {
		operands = append(operands, &call.rowOrder[i].expr)
	}
	call.column = b.Graph.NewColumn(call.name, call.result)
	s.steps.add(&step{phase: windowPhase, operands: operands, column: call.column, window: call})
	return b.Graph.Ref(call.column), b.spend(len(s.steps.list))
}

// countArguments holds the place of each argument that counts rows or buckets.
var countArguments = map[string]int{"lag": 1, "lead": 1, "ntile": 0}

func (b *Binder) isNullCount(written sql.Expr) bool {
	count, err := b.Scalar("a count", written, types.Int8)
	return err == nil && count.Op == expr.OpConstant && count.Value.Null
}

// nullWindow binds a call whose count is NULL, as its result then is. The call with
// a count of one supplies the type and the errors, and nothing reads its column.
func (b *Binder) nullWindow(e *sql.Call, place int, s *scope) (*expr.Expr, error) {
	counted := *e
	counted.Args = slices.Clone(e.Args)
	counted.Args[place] = &sql.Literal{Pos: e.Pos, Kind: sql.Integer, Text: "1"}
	bound, err := b.over(&counted, s)
	if err != nil {
		return nil, err
	}
	return expr.Null(bound.Type), nil
}

func (c *windowCall) sameRows(other *windowCall) bool {
	return slices.EqualFunc(c.partition, other.partition, expr.Equal) && sameOrder(c.rowOrder, other.rowOrder)
}

func (c *windowCall) equal(other *windowCall) bool {
	sameBound := func(a, b plan.Bound) bool {
		return a.Unbounded == b.Unbounded && a.Rows == b.Rows && expr.Equal(a.Value, b.Value)
	}
	return c.aggregateCall.equal(other.aggregateCall) && c.sameRows(other) && c.offset == other.offset &&
		c.frame.Range == other.frame.Range && sameBound(c.frame.Start, other.frame.Start) && sameBound(c.frame.End, other.frame.End)
}

func (b *Binder) windowCall(e *sql.Call, s *scope) (*windowCall, error) {
	counts := windowFunctions[e.Name]
	switch {
	case e.WithinGroup:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", e.Name)
	case e.Distinct:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case e.OrderBy != nil:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case expr.IsAggregate(e.Name):
		call, err := b.aggregateCall(e, s)
		return &windowCall{aggregateCall: call}, err
	case counts == nil && expr.IsFunction(e.Name):
		return nil, sqlerr.New(sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", e.Name)
	case counts != nil && len(counts) == 0:
		return nil, sqlerr.Unsupported("window function %s", e.Name)
	case e.Filter != nil:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	}
	args, err := mapped(e.Args, func(e sql.Expr) (*expr.Expr, error) { return b.folded(e, s) })
	if err != nil {
		return nil, err
	}
	if !slices.Contains(counts, len(args)) {
		names, _ := mapped(args, func(arg *expr.Expr) (string, error) { return arg.Type.Base().String(), nil })
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", e.Name, strings.Join(names, ", "))
	}
	call := &windowCall{aggregateCall: &aggregateCall{name: e.Name, filter: expr.Boolean(true), result: types.Int8}}
	if len(counts) > 1 {
		call.offset = 1
	}
	if len(args) > 1 {
		if call.offset, err = b.rowCount("the offset of "+e.Name, e.Args[1]); err != nil {
			return nil, err
		}
		args = slices.Delete(args, 1, 2)
	}
	if len(args) > 0 {
		if call.args, err = expr.Unify(e.Name, args); err != nil {
			return nil, err
		}
		call.result = call.args[0].Type.Base()
	}
	return call, nil
}

// buildWindows makes an operator for the calls that share a partition and an
// order. Each ranking gets its own, on top, where a filter can make it a Top-N.
func (b *Binder) buildWindows(input *logical.Node, pending []*step) *logical.Node {
	var groups [][]*windowCall
	var rankings [][]*windowCall
	for _, st := range pending {
		call := st.window
		if call.isRanking() {
			rankings = append(rankings, []*windowCall{call})
		} else if i := slices.IndexFunc(groups, func(group []*windowCall) bool { return group[0].sameRows(call) }); i >= 0 {
			groups[i] = append(groups[i], call)
		} else {
			groups = append(groups, []*windowCall{call})
		}
	}
	groups = append(groups, rankings...)
	// Equal partitions get one column, by which the optimiser knows them for equal.
	shared, partitions := b.Graph.Compute(input), make([][]int, len(groups))
	for i, group := range groups {
		partitions[i] = keyColumns(shared, group[0].partition)
	}
	input = shared.Node()
	for i, group := range groups {
		computer := b.Graph.Compute(input)
		op := &plan.Over{Keys: partitions[i], Order: sortKeys(computer, group[0].rowOrder)}
		var columns []int
		for _, call := range group {
			op.Calls = append(op.Calls, plan.OverCall{AggregateCall: call.overColumns(computer), Frame: call.frame, Offset: call.offset})
			columns = append(columns, call.column)
		}
		input = b.Graph.New(op, columns, computer.Node())
	}
	return input
}

func keyColumns(computer *logical.Computer, exprs []*expr.Expr) []int {
	var keys []int
	for _, e := range exprs {
		if key := computer.Column("key", expr.Known(e)); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
