package exec

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"ebb/internal/batch"
	"ebb/planner/plan"
	"ebb/state"
)

// over takes a deleted row back at once. When the step ends it walks each changed
// partition from the first row that a change can reach to the last, adds the new
// rows and replaces those whose results differ.
//
// A running call resumes from what the row before has stored (over_running.go),
// and any other slides a frame from where it last stood (over_sliding.go).
//
//	key's value: | rows: varint | length | frontier | each sliding frame |
//	row's head:  | status: 1 | born: 8 |
//	row's tail:  | length | running state | length | running state | ... | results |
//
// Every row from the frontier on is new. So appending notes no change, and a query
// that runs once is one walk that writes nothing. The last rows of a step that a
// stream appends are not even stored until they have been computed (over_append.go).
type over struct {
	partitioned
	*overCalls
	// trims says that rows which no frame will read again can be dropped.
	trims      bool
	workspaces sync.Pool
}

// The statuses of a row.
const (
	rowNew = iota
	rowShown
	rowFailed // a result is an error, so the row is left out
)

const (
	overHeadBytes = 9
	mapFrames     = firstOwnMap
)

var newRowHead [overHeadBytes]byte

func newOver(s *stage, op *plan.Over) (_ operator, err error) {
	o := &over{trims: onlyAppends(s, op)}
	if o.overCalls, err = newOverCalls(s, op); err != nil {
		return nil, err
	}
	if o.trails(s, op) {
		return newTrailing(s, op, o.overCalls)
	}
	o.workspaces.New = func() any { return newOverWalk(o) }
	spec := keyedSpec{keys: op.Keys, expiry: op.Expiry, closing: op.Closing, maps: mapFrames + 1, timers: 1}
	if !s.node.Inputs[0].AppendOnly {
		spec.retract = o.hook((*overWalk).retract)
	}
	o.partitioned, err = s.newPartitioned(partitioned{order: op.Order, headBytes: overHeadBytes, settle: o.hook((*overWalk).settle)}, o.columns, spec)
	return o, err
}

func (o *over) hook(work func(*overWalk) error) keyHook {
	return func(w *keyedWork, key state.Key, e state.Entry) error {
		v := o.workspaces.Get().(*overWalk)
		defer o.workspaces.Put(v)
		v.bind(w, key)
		v.load(e)
		return work(v)
	}
}

func (o *over) push(_ int, wave Wave) error {
	wave, err := o.withBounds(wave)
	if err != nil {
		return err
	}
	if o.mayCondense() {
		if wave, err = o.mapBatches(wave, condensation(o.listRows).apply); err != nil {
			return err
		}
		return o.pending.add(o.keyed, wave, func() error { return o.addPending(false) })
	}
	h, err := o.deal(wave)
	if err != nil {
		return err
	}
	return o.run(h, func(w *keyedWork, in *dealt, rows []int32) error {
		v := o.workspaces.Get().(*overWalk)
		defer o.workspaces.Put(v)
		if o.retract == nil {
			// The rows of a stream stay, so they must be out before their key goes.
			w.beforeForget = func() error { return o.settleOne(w, v.key, nil) }
		}
		w.PrefetchMaps(mapRows, &in.keys, rows)
		for _, row := range rows {
			if err := v.apply(w, in, row); err != nil {
				return err
			}
		}
		return o.settleBeforeCleanUp(w)
	})
}

// settleBeforeCleanUp settles the keys that may be cleaned up although rows have just reached them.
func (o *over) settleBeforeCleanUp(w *keyedWork) error {
	if o.retract == nil && o.expiry.Policy.ReturnExpired {
		return o.settleGroup(w)
	}
	return nil
}

// addPending adds the rows that have been held back, which may be the step's last.
func (o *over) addPending(last bool) error {
	h := o.pending.take(nil)
	h.then = func(w *keyedWork) error {
		v := o.workspaces.Get().(*overWalk)
		defer o.workspaces.Put(v)
		if err := v.addByKey(w, h, last); err != nil {
			return err
		}
		return o.settleBeforeCleanUp(w)
	}
	return o.run(h, func(*keyedWork, *dealt, []int32) error { return nil })
}

func (o *over) flush() error {
	if err := o.addPending(true); err != nil {
		return err
	}
	return o.partitioned.flush()
}

// withBounds appends to each row the bounds of its RANGE frames.
func (o *over) withBounds(wave Wave) (Wave, error) {
	if len(o.bounds) == 0 {
		return wave, nil
	}
	return o.mapBatches(wave, func(b *batch.Batch) (*batch.Batch, error) {
		b, _, err := attempt(o.stage, b, o.node.Inputs[0].Columns, func(b *batch.Batch) (*batch.Batch, error) {
			bounds, err := o.bounds.Apply(o.env, b.Pick([]int{o.order[0].Column}))
			if err != nil {
				return nil, err
			}
			return b.WithColumns(slices.Concat(b.Columns, bounds.Columns)), nil
		})
		return b, err
	})
}

func (v *overWalk) apply(w *keyedWork, in *dealt, row int32) error {
	v.bind(w, in.keys.At(int(row)))
	e, _, err := w.enter(in, row, 0)
	if e == nil || err != nil {
		return err
	}
	hidden := w.hides(in.Batch, row)
	if !hidden {
		v.unsettle(w, v.key, e)
	}
	v.read(in.Batch, row)
	return v.change(e, in.Weight(int(row)), v.position(in.Batch, row), hidden)
}

// change inserts or removes the row that was read, which arrived at a position.
func (v *overWalk) change(e state.Entry, weight, arrived int64, hidden bool) (err error) {
	var stored []byte
	found := true
	if weight > 0 {
		v.insert(arrived, newRowHead[:])
		stored = v.stored
	} else {
		stored, found = v.find(arrived, false)
	}
	if !found {
		return nil
	}
	frontier, _ := v.cutFrontier(e)
	amid := bytes.Compare(v.place, frontier) < 0
	if amid || hidden {
		v.load(e)
	}
	if amid {
		v.changed.Put(v.place, nil)
		for _, s := range v.sliding {
			s.count(v.place, stored, weight)
		}
	}
	if weight < 0 {
		err = v.takeBack(stored)
		v.remove(v.place, stored)
	}
	if amid || hidden {
		v.store()
	}
	return err
}

func (v *overWalk) cutFrontier(e state.Entry) (frontier, frames []byte) {
	value := v.value(e)
	_, n := binary.Uvarint(value)
	return cutSized(value[n:])
}

func (v *overWalk) load(e state.Entry) {
	frontier, frames := v.cutFrontier(e)
	v.frontier = append(v.frontier[:0], frontier...)
	for _, s := range v.sliding {
		frames = s.load(frames)
	}
}

func (v *overWalk) store() {
	v.built = appendSized(binary.AppendUvarint(v.built[:0], uint64(v.rows.Len())), v.frontier)
	for _, s := range v.sliding {
		v.built = s.append(v.built)
	}
	v.save(v.built)
}

// retract takes back every row that is shown, and drops the rows.
func (v *overWalk) retract() error {
	for _, stored := range v.rows.Ascend(nil) {
		if err := v.takeBack(stored); err != nil {
			return err
		}
		if err := v.pace(len(stored)); err != nil {
			return err
		}
	}
	return v.empty(v.rows.Map, v.arrivals)
}
