package exec

import (
	"ebb/state"
	"ebb/ttl"
	"ebb/window"
)

// An input that the watermark bounds has no TTL, and its queue holds keys. Each
// key is filed under the time of its first row. The time is either a band time,
// by which the rows are sorted, or part of the key. A timer that finds nothing to
// free was left by a row that has gone, or is no longer the first. So no row is
// older than the queue's next time.

// firstTime returns that of a key's first row, or ttl.Never.
func firstTime(rows state.Map) int64 {
	if member, _, found := rows.First(); found {
		return orderedAt(member)
	}
	return ttl.Never
}

// fileToRetire is called before a row with this time is stored.
func (w *joinWork) fileToRetire(side *joinSide, key state.Key, time int64) {
	rows, timed := w.Map(key, side.input), side.sortsByTime(key)
	if timed && time < firstTime(rows) || !timed && time != ttl.Never && rows.Len() == 0 {
		w.Timers(side.input).Add(time, key.Bytes)
	}
}

// fileFirst files a key whose first row, which had this time, may have gone.
func (w *joinWork) fileFirst(side *joinSide, key state.Key, gone int64) {
	if first := firstTime(w.Map(key, side.input)); first > gone && first != ttl.Never {
		w.Timers(side.input).Add(first, key.Bytes)
	}
}

// remove deletes a stored row, and reports whether it was there.
func (w *joinWork) remove(side *joinSide, key state.Key, member []byte) bool {
	removed := w.Map(key, side.input).Delete(member)
	if removed && side.sortsByTime(key) {
		w.fileFirst(side, key, orderedAt(member))
	}
	return removed
}

// retire frees the rows that nothing can match any more. Their results stay.
func (j *join) retire(side *joinSide) error {
	if side.Retire == nil {
		return nil
	}
	watermark := j.after(side.Retire.Watermark)
	if watermark == window.NoWatermark {
		return nil
	}
	groups, rows := j.dueGroups(watermark-1, func(group int) int64 { return j.table.NextTimer(group, side.input) })
	return j.inGroups(groups, rows, [2]int64{}, func(w *joinWork) error {
		due := dueKeys.Get().(*state.Keys)
		defer dueKeys.Put(due)
		for timers := w.Timers(side.input); timers.Next() < watermark; {
			timers.PopUntil(due, watermark-1)
			for i := range due.Len() {
				if err := w.retireKey(side, due.At(i), watermark); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (w *joinWork) retireKey(side *joinSide, key state.Key, watermark int64) error {
	rows, freed := w.Map(key, side.input), false
	var bound []byte
	if side.sortsByTime(key) {
		w.payload = appendOrdered(w.payload[:0], watermark)
		bound = w.payload
	}
	for deleted := rows.DeleteSome(bound); deleted > 0; deleted = rows.DeleteSome(bound) {
		freed = true
		if err := w.handled(deleted); err != nil {
			return err
		}
	}
	if freed && bound != nil {
		w.fileFirst(side, key, watermark-1)
	}
	return w.handled(1)
}
