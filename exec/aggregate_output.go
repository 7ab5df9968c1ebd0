package exec

import (
	"errors"

	"ebb/internal/batch"
	"ebb/state"
)

func (a *aggregate) flush() error {
	if err := a.drainLanes(); err != nil {
		return err
	}
	var settleGroup func(*keyedWork) error
	if !a.agesMembers() && len(a.keys) > 0 {
		settleGroup = func(w *keyedWork) error { return a.touched.drainGroup(w, a.settle) }
	}
	if err := a.countPending(settleGroup); err != nil {
		return err
	}
	if len(a.keys) == 0 {
		if err := a.ensureOnlyGroup(); err != nil {
			return err
		}
	}
	if a.once() {
		return a.emitAll()
	}
	if err := a.expireMembers(); err != nil {
		return err
	}
	if err := a.touched.drain(a.keyed, a.settle); err != nil {
		return err
	}
	return a.keyed.flush()
}

// ensureOnlyGroup gives an aggregate without keys its group, even of no rows.
func (a *aggregate) ensureOnlyGroup() error {
	key := state.NewKey(nil)
	return a.inGroups(1<<key.Group(), 1, func(w *keyedWork) error {
		if w.Get(key) != nil {
			return nil
		}
		e, _ := w.Upsert(key, w.sinceSize+8+a.set.size)
		w.Touch(e, true, w.now)
		if !a.once() {
			a.touch(w, key, e, nil)
		}
		return nil
	})
}

// dropEmptyOnlyGroup lets the next row start the group over, as it would one with
// keys, so that rows from before it was cleared cannot be taken back.
func (a *aggregate) dropEmptyOnlyGroup(w *keyedWork) {
	key := state.NewKey(nil)
	if e := w.Edit(key); e != nil && rowsIn(a.stateIn(w.value(e))) == 0 {
		if !e.Marked() {
			a.touch(w, key, e, w.value(e))
		}
		w.Delete(key)
	}
}

func (a *aggregate) isEmpty(value []byte) bool {
	return len(a.keys) > 0 && rowsIn(a.stateIn(value)) == 0
}

// appendRow appends the row that an entry's value stands for, if there is one.
func (a *aggregate) appendRow(columns []batch.Vector, key, value []byte) (found bool, failure error) {
	if len(value) == 0 || a.isEmpty(value) {
		return false, nil
	}
	if err := a.set.appendResults(columns[len(a.keys):], a.stateIn(value)); err != nil {
		return false, err
	}
	a.appendKeys(columns, key, value[8:])
	return true, nil
}

// appendNewRow is appendRow for a row that has not been seen before, and so is
// rejected if it fails.
func (a *aggregate) appendNewRow(out *output, key, value []byte) (found bool, err error) {
	found, failure := a.appendRow(out.columns(), key, value)
	if failure != nil {
		return false, a.rejectGroup(&a.groupKeys, key, value[8:], failure)
	}
	return found, nil
}

// refreshed returns an entry that may be changed, with its cached results up to date.
func (a *aggregate) refreshed(w *keyedWork, key state.Key, e state.Entry) (state.Entry, error) {
	if !a.set.caches {
		return e, nil
	}
	r := a.borrow(w)
	defer aggregateRuns.Put(r)
	head := r.open(key, e)
	err := r.accumulation.refresh(a.runtime, w.Group)
	if moved := r.store(key, head); moved != nil {
		e = moved
	}
	return e, err
}

// settle puts out the change from a group's old value, if any, to its present one.
// If the group has been forgotten since, or has been settled after starting over,
// it only takes the old row back.
func (a *aggregate) settle(w *keyedWork, key state.Key, old []byte) error {
	born := int64(0)
	had, _ := a.appendRow(w.out.columns(), key.Bytes, old)
	if had {
		born = loadInt(old)
	}
	e := w.Edit(key)
	if e == nil || !e.Marked() {
		_, err := w.out.revise(had, false, born)
		return err
	}
	e.SetMarked(false)
	return a.show(w, key, e, had, born)
}

// show puts out a group's row, in place of the one just appended if had is set.
func (a *aggregate) show(w *keyedWork, key state.Key, e state.Entry, had bool, born int64) (err error) {
	if e, err = a.refreshed(w, key, e); err != nil {
		return err
	}
	value, has := w.value(e), false
	if !a.muted || a.set.canFail {
		if has, err = a.appendNewRow(w.out, key.Bytes, value); err != nil {
			return err
		}
	}
	if has && a.muted {
		dropLastRow(w.out.columns())
		has = false
	}
	born, err = w.out.revise(had, has, born)
	if storeInt(value, born); a.set.retracting && a.isEmpty(value) {
		w.Delete(key)
	}
	return err
}

// retractGroup leaves the row of a touched group to settle, which knows the old one.
func (a *aggregate) retractGroup(w *keyedWork, key state.Key, e state.Entry) error {
	value := w.value(e)
	if e.Marked() || loadInt(value) == notShown || a.muted && !w.expiry.Policy.KeepResults {
		return nil
	}
	had, _ := a.appendRow(w.out.columns(), key.Bytes, value)
	_, err := w.out.revise(had, false, loadInt(value))
	return err
}

func (a *aggregate) revealGroup(w *keyedWork, key state.Key, e state.Entry) error {
	if loadInt(w.value(e)) != notShown {
		return nil
	}
	return a.show(w, key, w.Edit(key), false, 0)
}

func (a *aggregate) describeGroup(columns []batch.Vector, _, value []byte) error {
	if a.set.appendResults(columns, a.stateIn(value)) != nil {
		for i := range columns {
			columns[i].AppendNull()
		}
	}
	return nil
}

// emitAll ends a query that runs once.
func (a *aggregate) emitAll() error {
	groups, err := a.table.Snapshot()
	if err != nil {
		return err
	}
	defer groups.Close()
	if count := int(a.table.Counts().Entries); count > fewEntries {
		return a.eachGroup(allGroups, count, func(group int, out *output) error {
			out.expect(int(groups.Len(group)))
			return groups.ScanSorted(group, func(r state.Record) error { return a.emitRecord(out, r) })
		})
	}
	records, err := sortedRecords(groups)
	if err != nil {
		return err
	}
	return a.eachGroup(1, 1, func(_ int, out *output) (err error) {
		for i := 0; i < len(records) && err == nil; i++ {
			err = a.emitRecord(out, records[i])
		}
		return err
	})
}

func (a *aggregate) emitRecord(out *output, record state.Record) (err error) {
	value := record.Value[a.sinceSize:]
	if a.set.caches {
		r, key := a.borrow(nil), state.NewKey(record.Key)
		defer aggregateRuns.Put(r)
		acc, current := &r.accumulation, a.stateIn(value)
		err = locked(a.table, key.Group(), func(g *state.Group) error {
			acc.open(a.set, current, g.Map(key, 0), nil)
			acc.detach()
			return acc.refresh(a.runtime, g)
		})
		r.buffer = append(append(r.buffer[:0], value[:len(value)-len(current)]...), acc.state...)
		value = r.buffer
	}
	found, failure := a.appendRow(out.columns(), record.Key, value)
	if err = errors.Join(err, failure); err != nil || !found {
		return err
	}
	return out.add()
}
