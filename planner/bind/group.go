package bind

import (
	"slices"

	"ebb/internal/expr"
	"ebb/planner/logical"
	"ebb/planner/plan"
	"ebb/sql"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// grouping gathers the keys and aggregates of one SELECT.
type grouping struct {
	// before holds the steps that keys and arguments need.
	before steps
	keys   []groupKey
	// sets lists each grouping set as places in keys.
	sets  [][]int
	calls []*aggregateCall
	masks []mask
	// implied and impliedValues hold the tests that only Ebb spells out, such as the IS NULL
	// in IS NOT NULL and the comparisons of a simple CASE. With several sets they are no keys.
	implied       map[sql.Expr]bool
	impliedValues map[*expr.Expr]bool
}

type groupKey struct {
	// name is for the key's column, if it has to be computed.
	name   string
	expr   *expr.Expr
	column int
	// isSpelled is set for a key that is known by how it is written.
	isSpelled func(sql.Expr) bool
	// value is what expr computes. They differ if the key has been given a column of its own.
	value *expr.Expr
}

// mask is a call of GROUPING: a bit for each of some keys that a set lacks.
type mask struct {
	keys   []int
	column int
}

func (g *grouping) placeOf(e *expr.Expr) int {
	return slices.IndexFunc(g.keys, func(key groupKey) bool { return expr.Equal(key.expr, e) })
}

// groupBy binds the GROUP BY clause, and with it the targets that it names.
func (b *Binder) groupBy(g *grouping, sel *sql.Select, targets []*target, s *scope) error {
	s = s.in(clause{name: "GROUP BY", steps: &g.before, sets: true})
	places := make([]int, len(sel.GroupBy))
	if len(sel.GroupingSets) > 1 {
		g.implied, g.impliedValues = map[sql.Expr]bool{}, map[*expr.Expr]bool{}
	}
	for i, written := range sel.GroupBy {
		stepsBefore := len(g.before.list)
		t, err := b.groupTarget(written, targets, s)
		if err != nil {
			return err
		}
		if places[i], err = b.addKey(g, t, len(g.before.list) > stepsBefore, s); err != nil {
			return at(startOf(written), err)
		}
		t.value = g.keys[places[i]].expr
	}
	if sel.GroupingSets == nil {
		g.sets = [][]int{logical.SetOf(places...).List()}
	}
	for _, set := range sel.GroupingSets {
		var keys logical.Set
		for _, i := range set {
			keys = keys.With(places[i])
		}
		g.sets = append(g.sets, keys.List())
	}
	return nil
}

// groupTarget returns the bound target that a GROUP BY entry stands for, or a new one.
func (b *Binder) groupTarget(written sql.Expr, targets []*target, s *scope) (t *target, err error) {
	// Unlike in ORDER BY, an input column's name comes before a target's.
	var inputs []int
	if ref, ok := written.(*sql.ColumnRef); ok {
		inputs, _ = s.find(ref)
	}
	if len(inputs) == 0 {
		if t, err = findTarget("GROUP BY", written, targets); err != nil {
			return nil, err
		}
	}
	if t == nil {
		t = &target{name: "key", written: written}
	}
	return t, b.bindTarget(t, s)
}

func (b *Binder) groupingCall(e *sql.Call, s *scope) (*expr.Expr, error) {
	const maxBits = 31
	if len(e.Args) > maxBits {
		return nil, sqlerr.New(sqlerr.TooManyArguments, "GROUPING must have fewer than %d arguments", maxBits+1)
	}
	args, err := mapped(e.Args, func(arg sql.Expr) (*expr.Expr, error) { return b.folded(arg, s) })
	if err != nil {
		return nil, err
	}
	owner := ownerOf(logical.ColumnsOf(args...), s)
	g := owner.groups
	if g == nil {
		return nil, sqlerr.New(sqlerr.GroupingError, "grouping operations are not allowed in %s", owner.name)
	}
	keys := make([]int, len(args))
	for i, arg := range args {
		if keys[i] = g.placeOf(arg); keys[i] < 0 {
			keys[i] = g.lookalikeOf(arg)
		}
		if keys[i] < 0 {
			return nil, fail(e.Args[i], sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
		}
	}
	i := slices.IndexFunc(g.masks, func(m mask) bool { return slices.Equal(m.keys, keys) })
	if i < 0 {
		i, g.masks = len(g.masks), append(g.masks, mask{keys, b.Graph.NewColumn("grouping", types.Int4)})
	}
	return b.Graph.Ref(g.masks[i].column), nil
}

// group builds the aggregation, and rewrites what comes after it to read its results.
func (b *Binder) group(input *logical.Node, g *grouping, s *scope, after []*step) (*logical.Node, error) {
	input, err := b.attach(input, g.before.list)
	if err != nil {
		return nil, err
	}
	session := s.session()
	computer := b.Graph.Compute(input)
	for i, key := range g.keys {
		if session.isBound(key.expr) {
			g.keys[i].column = key.expr.Index
		} else {
			g.keys[i].column = computer.Column(key.name, key.expr)
		}
		if key.expr != key.value {
			b.Graph.Columns[key.expr.Index].Name = key.name
		}
	}
	if err := b.regroup(g, s, input.Output, after); err != nil {
		return nil, err
	}
	calls, results := make([]plan.AggregateCall, len(g.calls)), make([]int, len(g.calls))
	for i, call := range g.calls {
		calls[i], results[i] = call.overColumns(computer), call.column
	}
	input = computer.Node()
	if session != nil {
		return b.groupSessions(input, session, g, calls, results)
	}
	if len(g.sets) == 1 {
		node, _ := b.groupSet(input, g, g.sets[0], calls, results, g.maskColumns())
		return node, nil
	}
	return b.groupSets(input, g, calls, results)
}

func (g *grouping) maskColumns() []int {
	columns := make([]int, len(g.masks))
	for i, m := range g.masks {
		columns[i] = m.column
	}
	return columns
}

// groupSet aggregates by one set. It returns a column for each key, with NULL
// for those not in the set, and computes the masks into the given columns.
func (b *Binder) groupSet(input *logical.Node, g *grouping, set []int, calls []plan.AggregateCall, results, masks []int) (*logical.Node, []int) {
	op := &plan.Aggregate{Calls: calls}
	columns, constants := slices.Clone(masks), g.maskValues(set)
	keys := make([]int, len(g.keys))
	for i, key := range g.keys {
		if keys[i] = key.column; slices.Contains(set, i) {
			op.Keys = append(op.Keys, key.column)
			continue
		}
		keys[i] = b.Graph.Copies(keys[i : i+1])[0]
		columns, constants = append(columns, keys[i]), append(constants, expr.Null(key.expr.Type))
	}
	return b.Graph.Extend(b.Graph.New(op, results, input), columns, constants), keys
}

func (g *grouping) maskValues(set []int) []*expr.Expr {
	values := make([]*expr.Expr, len(g.masks))
	for i, m := range g.masks {
		var bits int64
		for _, key := range m.keys {
			if bits <<= 1; !slices.Contains(set, key) {
				bits |= 1
			}
		}
		values[i] = expr.Integer(bits)
	}
	return values
}

// groupSets unites an aggregate for each set. The branches never meet but in the
// union, so all of them and the union can use the same numbers for their columns.
func (b *Binder) groupSets(input *logical.Node, g *grouping, calls []plan.AggregateCall, results []int) (*logical.Node, error) {
	union, masks, all := &logical.Union{}, g.maskColumns(), input.Output.List()
	branches := make([]*logical.Node, len(g.sets))
	for i, set := range g.sets {
		var keys []int
		branches[i], keys = b.groupSet(b.Graph.New(&logical.Use{Sources: all}, all, input), g, set, calls, results, masks)
		union.Sources = append(union.Sources, slices.Concat(keys, results, masks))
		if err := b.Graph.CheckSize(); err != nil {
			return nil, err
		}
	}
	var keys []int
	for _, key := range g.keys {
		keys = append(keys, key.column)
		delete(b.fixes, key.column)
	}
	return b.Graph.New(union, slices.Concat(keys, results, masks), branches...), nil
}
