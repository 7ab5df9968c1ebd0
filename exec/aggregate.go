package exec

import (
	"sync"

	"ebb/internal/batch"
	"ebb/planner/plan"
	"ebb/state"
)

// aggregate counts each change in the accumulators of its group. When a step ends,
// each group whose row is no longer the same takes the old one back and adds the
// new. A group has a row while it has input rows, or always if there are no keys,
// unless its window hides it or one of its results fails.
//
// It stores an entry for each group, and the members of its accumulators in a map:
//
//	| born: 8 | the keys' spelling | the accumulators' state |
//
// born is the position at which the group's row was added, or notShown. An entry
// is marked while the step has touched it.
type aggregate struct {
	*keyed
	groupKeys
	set     *accumulators
	touched touched
	spread  *windows
	pending pendingRows
	// width is the number of the input's columns, which a condensed batch's summaries follow.
	width int
	lanes []lane
}

// The aggregate's queues of timers.
const (
	queueTouched = firstOwnQueue + iota
	queueMembers
)

func newAggregate(s *stage, op *plan.Aggregate) (_ operator, err error) {
	input := s.inputTypes(0)
	a := &aggregate{groupKeys: newGroupKeys(input, op.Keys), touched: touched{queue: queueTouched}, width: len(input)}
	if a.set, err = newAccumulators(op.Calls, input, s.types[len(op.Keys):], !s.node.Inputs[0].AppendOnly); err != nil {
		return nil, err
	}
	if !op.Expiry.Policy.PerEntry {
		a.set.shareValues()
	}
	if op.Spread != nil {
		a.spread = newSpread(s, op.Spread)
	}
	spec := keyedSpec{keys: op.Keys, maps: a.set.maps}
	if !s.once() {
		spec.expiry, spec.closing, spec.timers = op.Expiry, op.Closing, 2
		spec.retract, spec.reveal = a.retractGroup, a.revealGroup
		spec.describe, spec.described = a.describeGroup, s.node.Columns[len(op.Keys):]
	}
	a.keyed, err = s.newKeyed(spec)
	return a, err
}

// stateIn returns the accumulators' state within an entry's value.
func (a *aggregate) stateIn(value []byte) []byte { return a.afterSpelling(value[8:]) }

// aggregateRun counts runs of rows of one key group. It first enters the keys of
// all of a run, so that each accumulator can then take them in one tight loop.
type aggregateRun struct {
	*aggregate
	accumulation accumulation
	w            *keyedWork
	in           *dealt
	// rows have been entered but not yet counted in their states.
	rows   []int32
	states [][]byte
	// entering is the row being entered.
	entering int32
	buffer   []byte
	warmed   byte
}

var aggregateRuns = sync.Pool{New: func() any { return new(aggregateRun) }}

// borrow returns working space for the locked group, which goes back to aggregateRuns.
func (a *aggregate) borrow(w *keyedWork) *aggregateRun {
	r := aggregateRuns.Get().(*aggregateRun)
	r.aggregate, r.w, r.accumulation.ageing = a, w, nil
	r.rows, r.states = r.rows[:0], r.states[:0]
	return r
}

func (a *aggregate) push(_ int, wave Wave) error {
	wave, err := a.countInLanes(wave)
	if err != nil {
		return err
	}
	return a.spreadAndHold(wave)
}

func (a *aggregate) spreadAndHold(wave Wave) error {
	if a.spread != nil {
		return a.spread.repeat(wave, a.hold)
	}
	return a.hold(wave)
}

func (a *aggregate) hold(wave Wave) error {
	return a.pending.add(a.keyed, wave, func() error { return a.countPending(nil) })
}

func (a *aggregate) countPending(then func(*keyedWork) error) error {
	return a.run(a.pending.take(then), func(w *keyedWork, in *dealt, rows []int32) error {
		r := a.borrow(w)
		defer aggregateRuns.Put(r)
		if r.in = in; len(a.keys) == 0 && a.set.retracting {
			a.dropEmptyOnlyGroup(w)
		}
		if w.expiry.Policy.Micros != 0 || in.clears != nil {
			w.beforeForget = r.beforeForget
		}
		if err := r.enterAll(rows); err != nil {
			return err
		}
		r.countEntered()
		return nil
	})
}

// tracks reports whether anything has to be done for a touched group when the step ends.
func (a *aggregate) tracks() bool {
	return !a.once() && (!a.muted || a.set.retracting || a.set.caches || a.set.canFail)
}

func (r *aggregateRun) enterAll(rows []int32) error {
	w, in, tracks := r.w, r.in, r.tracks()
	canChange := tracks && (r.set.retracting || len(r.set.calls) > 0)
	for _, row := range rows {
		r.entering = row
		spelling := r.spelling(&r.buffer, in.Batch, row)
		e, fresh, err := w.enter(in, row, 8+len(spelling)+r.set.size)
		if err != nil {
			return err
		}
		if e == nil {
			continue
		}
		value := w.value(e)
		if fresh {
			copy(value[8:], spelling)
			storeInt(value, w.step.Position)
			if w.hides(in.Batch, row) {
				storeInt(value, notShown)
			} else if tracks {
				r.touch(w, in.keys.At(int(row)), e, nil)
			}
		} else if canChange && !e.Marked() && loadInt(value) != notShown {
			r.touch(w, in.keys.At(int(row)), e, value)
		}
		r.rows, r.states = append(r.rows, row), append(r.states, r.stateIn(value))
	}
	return nil
}

// touch notes a group's first change in the step. old is nil if it is new.
func (a *aggregate) touch(w *keyedWork, key state.Key, e state.Entry, old []byte) {
	e.SetMarked(true)
	if a.muted {
		old = nil
	}
	a.touched.add(w, key, old)
}

func (r *aggregateRun) countEntered() {
	w, in, acc := r.w, r.in, &r.accumulation
	summaries := in.Columns[r.width:]
	if r.warmed = warm(summaries, r.rows); r.set.maps > 0 {
		w.PrefetchMaps(0, &in.keys, r.rows)
	}
	switch {
	case len(summaries) == 0:
		if acc.addFixed(r.set, r.states, in.Batch, r.rows); r.set.rowByRow {
			r.countRest()
		}
	case r.set.rowByRow:
		for _, row := range r.rows {
			key := in.keys.At(int(row))
			head := r.open(key, w.Edit(key))
			acc.addSummaries(summaries, int(row))
			r.store(key, head)
		}
	default:
		for i, row := range r.rows {
			if summary := summaries[0].Bytes(int(row)); rowsIn(r.states[i]) == 0 {
				copy(r.states[i], summary)
			} else {
				acc.openAlone(r.set, r.states[i])
				acc.merge(summary)
			}
		}
	}
	r.rows, r.states = r.rows[:0], r.states[:0]
}

// countRest does what addFixed has left. That may move states, so it looks each up again.
func (r *aggregateRun) countRest() {
	w, in, acc := r.w, r.in, &r.accumulation
	var key state.Key
	acc.ageing = r.ageing(w, &key)
	for _, row := range r.rows {
		if !r.set.hasRest(in.Batch, int(row)) {
			continue
		}
		key = in.keys.At(int(row))
		head := r.open(key, w.Edit(key))
		acc.stamp, acc.now = w.rowTimes(in, row)
		acc.born = w.position(in.Batch, row)
		acc.addRest(in.Batch, int(row), in.Weight(int(row)))
		r.store(key, head)
	}
}

// open turns the accumulation to a group, and returns the bytes before its state.
func (r *aggregateRun) open(key state.Key, e state.Entry) (head int) {
	value := r.w.value(e)
	current := r.stateIn(value)
	r.accumulation.open(r.set, current, r.w.Map(key, 0), nil)
	return len(value) - len(current)
}

// store writes the accumulation's state back if it has moved, and then returns
// the entry in its new place.
func (r *aggregateRun) store(key state.Key, head int) (e state.Entry) {
	if acc := &r.accumulation; acc.moved {
		e = r.w.resize(key, head+len(acc.state))
		copy(r.w.value(e)[head:], acc.state)
	}
	return e
}

// beforeForget brings the group that is about to be forgotten up to date.
func (r *aggregateRun) beforeForget() error {
	r.countEntered()
	key := r.in.keys.At(int(r.entering))
	if !r.expiry.Policy.KeepResults {
		return nil
	}
	// What is kept must have been put out, and must include this step's rows.
	return r.settle(r.w, key, nil)
}

// held makes the aggregate a holder, unless a window's row outlives its state.
func (a *aggregate) held() (*keyed, func(columns []batch.Vector, key, value []byte) bool) {
	if a.closing != nil {
		return nil, nil
	}
	return a.keyed, func(columns []batch.Vector, key, value []byte) bool {
		found, _ := a.appendRow(columns, key, value) // a failure was listed when it arose
		return found
	}
}
