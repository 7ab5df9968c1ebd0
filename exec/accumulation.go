package exec

import (
	"errors"
	"slices"

	"ebb/internal/batch"
	"ebb/internal/expr"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
	"ebb/state"
)

// accumulation changes the state of one group at a time. It belongs to one
// goroutine, and is reused for the sake of its buffers.
type accumulation struct {
	*accumulators
	// state is changed in place for as long as its length holds. After that it lies
	// in a buffer, moved is set, and the caller has to store it.
	state []byte
	moved bool
	// members holds the group's members, under keys that start with prefix.
	members state.Map
	prefix  []byte
	// born is the position of the row being counted. It may be left at 0 for all rows.
	born int64
	// ageing is set while members expire one by one.
	ageing *memberAgeing
	// stamp is what the row being counted gives its members, and now is when it sees them.
	stamp, now int64

	held, spare   []byte
	key, value    []byte
	scratch       expr.Scratch
	arguments     batch.Batch
	values        []types.Value
	chosenStates  [][]byte
	chosenRows    []int32
	single        batch.Vector
	singleWeights [1]int8
	ranks         ranks
}

// open turns to another group. members and prefix matter only if set.maps is 1.
func (a *accumulation) open(set *accumulators, current []byte, members state.Map, prefix []byte) {
	a.accumulators, a.state, a.moved, a.members, a.prefix = set, current, false, members, prefix
}

// openAlone is open for work that touches no members.
func (a *accumulation) openAlone(set *accumulators, current []byte) {
	a.accumulators, a.state, a.moved = set, current, false
}

// detach moves the state into a buffer of the accumulation's own.
func (a *accumulation) detach() {
	if !a.moved {
		a.replaceState(append(a.spare[:0], a.state...))
	}
}

func (a *accumulation) replaceState(built []byte) {
	a.state, a.moved, a.held, a.spare = built, true, built, a.held
}

func (a *accumulation) part(number int) []byte { return a.partOf(a.state, number) }

func (a *accumulation) setPart(number int, data []byte) {
	switch old, start, end := a.findPart(a.state, number); {
	case len(old) != len(data):
		a.replaceState(append(appendSized(append(a.spare[:0], a.state[:start]...), data), a.state[end:]...))
	case len(old) > 0 && &old[0] != &data[0]:
		copy(old, data)
	}
}

// addFixed counts row rows[i] of b in states[i], with one loop for each call, as
// far as that changes no length. It does not need open.
func (a *accumulation) addFixed(set *accumulators, states [][]byte, b *batch.Batch, rows []int32) {
	for i, row := range rows {
		addToInt(states[i], b.Weight(int(row)))
	}
	for i := range set.calls {
		c := &set.calls[i]
		if !c.inBulk() || c.sharesRows {
			continue
		}
		argument := c.argument(b)
		if c.Filter == nil && argument.Nulls == nil {
			c.Fixed.Update(states, c.at, argument, b.Weights, rows)
			continue
		}
		a.choose(c, states, b, rows)
		c.Fixed.Update(a.chosenStates, c.at, argument, b.Weights, a.chosenRows)
	}
}

// choose lists the rows that a call takes, with their states.
func (a *accumulation) choose(c *accumulator, states [][]byte, b *batch.Batch, rows []int32) {
	chosenStates, chosenRows, chosen := resized(a.chosenStates, len(rows)), resized(a.chosenRows, len(rows)), 0
	var filter []int64
	if c.Filter != nil {
		filter = b.Columns[*c.Filter].Words
	}
	argument := c.argument(b)
	mayBeNull := argument != nil && argument.Nulls != nil && !c.TakesNull
	for i, row := range rows {
		chosenStates[chosen], chosenRows[chosen] = states[i], row
		switch {
		case mayBeNull && argument.Nulls[row]:
		case filter != nil:
			chosen += int(filter[row]) // a branch would often be mispredicted
		default:
			chosen++
		}
	}
	a.chosenStates, a.chosenRows = chosenStates[:chosen], chosenRows[:chosen]
}

// hasRest reports whether addFixed leaves anything to do for a row.
func (set *accumulators) hasRest(b *batch.Batch, row int) bool {
	for i := range set.calls {
		if c := &set.calls[i]; !c.inBulk() && c.takes(b, row) {
			return true
		}
	}
	return false
}

// addRest does for one row what addFixed has left.
func (a *accumulation) addRest(b *batch.Batch, row int, weight int64) {
	for i := range a.calls {
		switch c := &a.calls[i]; {
		case c.inBulk() || c.sharesValues() || !c.takes(b, row):
		case c.Picker != nil:
			a.addRanked(c, b, row, weight)
		case c.dedupes || c.Collector != nil:
			a.addMember(c, b, row, weight)
		default:
			a.feed(c, c.argument(b), row, weight)
		}
	}
	a.addValues(b, row)
}

// add counts one row in every call, or with a weight of -1 takes it out.
func (a *accumulation) add(b *batch.Batch, row int, weight int64) {
	addToInt(a.state, weight)
	for i := range a.calls {
		if c := &a.calls[i]; c.inBulk() && !c.sharesRows && c.takes(b, row) {
			a.feed(c, c.argument(b), row, weight)
		}
	}
	if a.rowByRow {
		a.addRest(b, row, weight)
	}
}

var onlyFirstRow = []int32{0}

// feed passes one value on to a call's accumulator.
func (a *accumulation) feed(c *accumulator, argument *batch.Vector, row int, weight int64) {
	switch {
	case c.Fixed != nil:
		if argument != nil {
			a.single = argument.Slice(row, row+1)
		}
		a.chosenStates, a.singleWeights[0] = append(a.chosenStates[:0], a.state), int8(weight)
		c.Fixed.Update(a.chosenStates, c.at, &a.single, a.singleWeights[:], onlyFirstRow)
	case c.Elastic != nil:
		a.setPart(c.part, c.Elastic.Step(&a.scratch, a.part(c.part), argument.Value(row), weight))
	default:
		a.setPart(c.part, staleResult) // dropped, so that later rows do not move it about
	}
}

// feedRows adds, of some rows, those that an elastic call takes.
func (a *accumulation) feedRows(c *accumulator, b *batch.Batch, rows []int32) {
	argument, last := c.argument(b), int32(-1)
	skipsRepeats := c.IgnoresRepeats && !c.TakesNull
	for _, row := range rows {
		if c.takes(b, int(row)) && !(skipsRepeats && last >= 0 && argument.Words[row] == argument.Words[last]) {
			a.feed(c, argument, int(row), +1)
			last = row
		}
	}
}

var staleResult = []byte{cachedStale}

// merge counts the rows of another state, in the calls that keep no members.
func (a *accumulation) merge(other []byte) {
	addToInt(a.state, rowsIn(other))
	for i := range a.calls {
		switch c := &a.calls[i]; {
		case c.sharesRows || c.dedupes:
		case c.Fixed != nil:
			c.Fixed.Merge(a.state[c.at:], other[c.at:])
		default:
			a.setPart(c.part, c.Elastic.Merge(&a.scratch, a.part(c.part), a.partOf(other, c.part)))
		}
	}
}

// maxCollectedBytes is shared out among a group's collected results, so that
// together they fit an entry.
const maxCollectedBytes = 128 << 20

// refresh brings the results that come from members up to date. g is the locked
// group that holds them. It breathes on a long walk, after which moved is set.
func (a *accumulation) refresh(r *runtime, g *state.Group) error {
	limit := maxCollectedBytes / max(a.collectors, 1)
	if !r.once() {
		limit = min(limit, MaxRowBytes)
	}
	walk := memberWalk{accumulation: a, runtime: r, group: g}
	for i := range a.calls {
		c := &a.calls[i]
		if !c.caches() || !slices.Equal(cachedKind(a.part(c.part)), staleResult) {
			continue
		}
		var result types.Value
		var failure error
		if c.Picker != nil {
			result, failure = walk.pick(c)
		} else {
			result, failure = walk.collect(c, limit)
		}
		if walk.err != nil || failure != nil && !sqlerr.IsData(failure) {
			return errors.Join(walk.err, failure)
		}
		a.value = encodeCached(a.value[:0], c.result, result, failure)
		a.setPart(c.part, a.value)
	}
	return nil
}

func cachedKind(cached []byte) []byte { return cached[:min(len(cached), 1)] }

// memberWalk keeps a walk over any number of members within the memory budget.
type memberWalk struct {
	*accumulation
	runtime *runtime
	group   *state.Group
	steps   int
	err     error
}

// step reports whether the walk may go on.
func (w *memberWalk) step() bool {
	if w.steps++; w.steps%batch.TargetRows == 0 {
		w.detach()
		w.err = errors.Join(w.group.Breathe(), w.runtime.ctx.Err())
	}
	return w.err == nil
}

// clearArguments readies the vectors that decodeArguments appends to.
func (a *accumulation) clearArguments(c *accumulator) {
	columns := slices.Grow(a.arguments.Columns[:0], len(c.argTypes))[:len(c.argTypes)]
	for i, t := range c.argTypes {
		columns[i] = batch.Vector{Type: t, Words: columns[i].Words[:0], Data: columns[i].Data[:0]}
	}
	a.arguments = batch.Batch{Columns: columns}
}

// argumentPlaces numbers the most arguments that an aggregate has.
var argumentPlaces = upTo(2)

// decodeArguments returns the arguments that a member stores. The slice lasts until
// the next call, and the values' bytes until clearArguments.
func (a *accumulation) decodeArguments(encoded []byte) []types.Value {
	columns := a.arguments.Columns
	batch.DecodeRow(columns, argumentPlaces[:len(columns)], encoded)
	a.values = a.values[:0]
	for i := range columns {
		a.values = append(a.values, columns[i].Value(a.arguments.Len))
	}
	a.arguments.Len++
	return a.values
}
