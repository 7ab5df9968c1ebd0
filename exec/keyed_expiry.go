package exec

import (
	"encoding/binary"
	"math"
	"sync/atomic"

	"ebb/internal/batch"
	"ebb/planner/plan"
	"ebb/state"
	"ebb/ttl"
	"ebb/window"
)

const unlimited = math.MaxInt

// expiryNow returns the time by which entries expire: the clock, or a watermark.
func (k *keyed) expiryNow(watermark func(*window.Watermark) int64) int64 {
	return k.nowBy(k.expiry.EventTime, watermark)
}

// nowBy is expiryNow for an input with this clock, or none.
func (r *runtime) nowBy(clock *plan.Clock, watermark func(*window.Watermark) int64) int64 {
	if clock != nil {
		return watermark(clock.Watermark)
	}
	return r.step.Now
}

// dueTime returns when the clock next makes the operator take rows back.
func (k *keyed) dueTime() int64 {
	if k.retract == nil || k.expiry.EventTime != nil || k.expiry.Policy.Micros == 0 {
		return ttl.Never
	}
	due := ttl.Never
	for group := range state.KeyGroups {
		due = min(due, k.table.NextExpiry(group))
	}
	return due
}

// dueGroups returns the groups for which next is at or before now, and a guess
// at the rows of work in them.
func (r *runtime) dueGroups(now int64, next func(group int) int64) (groups groupSet, rows int) {
	for group := range state.KeyGroups {
		if due := next(group); due <= now && due != ttl.Never && r.leftOut&(1<<group) == 0 {
			groups.add(group)
		}
	}
	if groups == allGroups {
		return groups, busyRows
	}
	return groups, 1
}

// sweep forgets entries that have expired by now, looking at about limit in each
// group, and reports whether it stopped early.
func (k *keyed) sweep(now int64, limit int) (more bool, err error) {
	if k.expiry.Policy.Micros == 0 {
		return false, nil
	}
	var stopped atomic.Bool
	groups, rows := k.dueGroups(now, k.table.NextExpiry)
	err = k.inGroups(groups, rows, func(w *keyedWork) error {
		w.now = now
		more, err := w.expire(limit)
		if more {
			stopped.Store(true)
		}
		return err
	})
	return stopped.Load(), err
}

// keyedSweeper reclaims the expired entries of an operator whose rows stay.
type keyedSweeper struct{ *keyed }

func (k keyedSweeper) reclaim(by ttl.Cleanup, limit int) (more bool, err error) {
	if k.retract != nil || k.expiry.Policy.Without&by != 0 {
		return false, nil
	}
	return k.sweep(k.expiryNow(k.before), limit)
}

func (w *keyedWork) expire(limit int) (more bool, err error) {
	return expireSome(w.Group, w.now, limit, func(key state.Key, e state.Entry) error {
		w.expired++
		return w.lastRows(key, e, true)
	})
}

// expireSome calls g.Expire until it has looked at limit entries, and reports
// whether that stopped it.
func expireSome(g *state.Group, now int64, limit int, last func(state.Key, state.Entry) error) (more bool, err error) {
	if limit == unlimited && g.MostlyDue(now) {
		return false, g.ExpireAll(now, last)
	}
	for done, breathed := 0, 0; done < limit; {
		visited, err := g.Expire(now, limit-done, last)
		if visited == 0 || err != nil {
			return false, err
		}
		if done += visited; done-breathed >= batch.TargetRows {
			breathed = done
			if err := g.Breathe(); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// forgetNow forgets a key that a row has found expired, or that is cleared.
func (w *keyedWork) forgetNow(key state.Key, expired bool) error {
	if w.beforeForget != nil {
		if err := w.beforeForget(); err != nil {
			return err
		}
	}
	e := w.Get(key)
	if e == nil {
		return nil
	}
	w.expired++
	err := w.lastRows(key, e, expired)
	w.Delete(key)
	return err
}

// lastRows takes back the rows of a key that is about to be forgotten or, if it
// has expired and its results are to be kept, sets them aside until it returns:
//
//	| born: varint | row | born | row | ...
func (w *keyedWork) lastRows(key state.Key, e state.Entry, expired bool) error {
	if w.retract == nil {
		return nil
	}
	if !expired || !w.expiry.Policy.KeepResults {
		return w.retract(w, key, e)
	}
	var rows []byte
	out, columns := w.out, upTo(len(w.types))
	defer func() { w.out = out }()
	w.out = w.newOutput(func(b *batch.Batch) error {
		for row := range b.Len {
			rows = batch.AppendRow(binary.AppendVarint(rows, b.Born[row]), b.Columns, columns, row)
		}
		return nil
	})
	if err := w.retract(w, key, e); err != nil {
		return err
	}
	if err := w.out.flush(); err != nil || rows == nil {
		return err
	}
	return locked(w.kept, w.group, func(g *state.Group) error {
		kept, _ := g.Resize(key, len(rows))
		copy(kept.Value(), rows)
		return nil
	})
}

// replaceKept takes back the rows that were kept for a key.
func (w *keyedWork) replaceKept(key state.Key) error {
	if !w.anyKept {
		return nil
	}
	return locked(w.kept, w.group, func(g *state.Group) error {
		e := g.Get(key)
		if e == nil {
			return nil
		}
		err := decodeKept(e.Value(), w.out, w.out.takeBack)
		g.Delete(key)
		return err
	})
}

func decodeKept(rows []byte, out *output, count func(born int64) error) error {
	columns := upTo(len(out.types))
	for len(rows) > 0 {
		born, n := binary.Varint(rows)
		rows = batch.DecodeRow(out.columns(), columns, rows[n:])
		if err := count(born); err != nil {
			return err
		}
	}
	return nil
}
