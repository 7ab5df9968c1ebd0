package exec

import (
	"sync"

	"ebb/internal/batch"
	"ebb/state"
	"ebb/ttl"
	"ebb/window"
)

// hides reports whether the rows of the key that a row has must not be put out
// yet, because its window is open and the view shows only closed ones.
func (w *keyedWork) hides(in *batch.Batch, row int32) bool {
	return w.shownUpTo != window.FinalWatermark && w.closingTime(in, row) > w.shownUpTo
}

// lastShown returns the last closing time whose keys are shown as rows arrive.
func (k *keyed) lastShown() int64 {
	if k.closing == nil || k.closing.Emit == nil {
		return window.FinalWatermark
	}
	return k.before(k.closing.Emit)
}

func (k *keyed) closingTime(in *batch.Batch, row int32) int64 {
	times := &in.Columns[k.keys[k.closing.Key]]
	if times.IsNull(int(row)) {
		return ttl.Never
	}
	return times.Words[row]
}

// fileClosing files a new key to be revealed, or else freed. A key that is
// deleted and made again is filed twice, so reveal must put out nothing for a key
// that it has already revealed.
func (w *keyedWork) fileClosing(in *dealt, row int32) {
	queue := queueFree
	if w.hides(in.Batch, row) {
		queue = queueEmit
	}
	if time := w.closingTime(in.Batch, row); time != ttl.Never {
		w.Timers(queue).Add(time, in.keys.At(int(row)).Bytes)
	}
}

// close reveals and frees the keys that the step's watermark has passed.
func (k *keyed) close() error {
	if k.closing == nil {
		return nil
	}
	free := k.after(k.closing.Free)
	if k.closing.Emit != nil {
		err := k.fire(queueEmit, k.after(k.closing.Emit), func(w *keyedWork, time int64, key state.Key) error {
			e := w.Get(key)
			if e == nil {
				return nil
			}
			err := k.reveal(w, key, e)
			if time <= free {
				w.Delete(key)
			} else {
				w.Timers(queueFree).Add(time, key.Bytes)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return k.fire(queueFree, free, func(w *keyedWork, _ int64, key state.Key) error {
		w.Delete(key)
		return nil
	})
}

// fire takes every timer at or before until out of a queue, in order within each
// group, and passes it to act with its payload hashed as a key.
func (k *keyed) fire(queue int, until int64, act func(w *keyedWork, time int64, payload state.Key) error) error {
	groups, rows := k.dueGroups(until, func(group int) int64 { return k.table.NextTimer(group, queue) })
	if groups == allGroups && k.expiry.Policy.Micros == 0 { // else the count depends on when sweeps came
		rows = min(rows, int(k.table.Counts().Entries))
	}
	return k.inGroups(groups, rows, func(w *keyedWork) error {
		return popDue(w.Group, queue, until, func(time int64, payload state.Key) error { return act(w, time, payload) })
	})
}

var dueKeys = sync.Pool{New: func() any { return new(state.Keys) }}

// popDue is fire for one locked group of any table.
func popDue(g *state.Group, queue int, until int64, act func(time int64, payload state.Key) error) error {
	due := dueKeys.Get().(*state.Keys)
	defer dueKeys.Put(due)
	for timers, done := g.Timers(queue), 0; timers.Next() <= until && timers.Next() != ttl.Never; {
		time := timers.Pop(due)
		g.Warm(due)
		for i := range due.Len() {
			if err := act(time, due.At(i)); err != nil {
				return err
			}
		}
		if done += due.Len(); done >= batch.TargetRows {
			done = 0
			if err := g.Breathe(); err != nil {
				return err
			}
		}
	}
	return nil
}
