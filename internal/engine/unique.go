package engine

import (
	"slices"

	"ebb/exec"
	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/engine/graph"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// unique enforces a unique index of a writer's table. Whoever gives a row a value first
// locks that value, as a key of a table of claims that exists only as overlays. A claim
// names its row, which may have changed since, so it is a hint just as the index is.
type unique struct {
	catalog.Index
	claims *catalog.Relation
	// claimed lists the table's columns that make up a claim: the index's, then the key.
	claimed []int
}

func newUnique(table *catalog.Relation, index catalog.Index) *unique {
	u := &unique{Index: index, claims: &catalog.Relation{ID: index.ID}, claimed: slices.Concat(index.Columns, table.Key)}
	for i, c := range u.claimed {
		if u.claims.Columns = append(u.claims.Columns, table.Columns[c]); i < len(index.Columns) {
			u.claims.Key = append(u.claims.Key, i)
		}
	}
	return u
}

// valued returns the rows that are added and have no NULL in the index's columns, less
// those that keep the values of the rows in old that they replace.
func (u *unique) valued(rows, old *batch.Batch) (places []int32) {
	for row := range rows.Len {
		hasNull := slices.ContainsFunc(u.Columns, func(c int) bool { return rows.Columns[c].IsNull(row) })
		if rows.Weight(row) > 0 && !hasNull && (old == nil || !sameValues(old, rows, row, u.Columns)) {
			places = append(places, int32(row))
		}
	}
	return places
}

func (w *writer) lockValues(u *unique, rows *batch.Batch) (exec.Keyed, []exec.Repeat, error) {
	return w.lock(u.claims, rows.Pick(u.claimed))
}

// holders locks and returns the rows that may have the values of rows, which are locked.
func (w *writer) holders(u *unique, rows *batch.Batch) (c claim, err error) {
	s, keyColumns := w.session, w.target.Key
	hints, _, err := s.txn.Overlay(u.ID).Own(rows.Pick(u.Columns))
	if err != nil {
		return c, err
	}
	keys := batch.New(types.Of(columnsAt(w.target, keyColumns)), hints.Len)
	keys.AppendBatch(hints.WithColumns(hints.Columns[len(u.Columns):]))
	// The transaction that makes an index has claimed all the values that were there.
	if committed := s.db.Graph.Ledger().Catalog.Get(w.target.ID); committed != nil &&
		slices.ContainsFunc(committed.Indexes, func(x catalog.Index) bool { return x.ID == u.ID }) {
		err = w.appendCommittedKeys(keys, u, rows)
	}
	if err != nil || keys.Len == 0 {
		return c, err
	}
	candidates := &batch.Batch{Len: keys.Len, Columns: make([]batch.Vector, len(w.target.Columns))}
	for i, column := range keyColumns {
		candidates.Columns[column] = keys.Columns[i]
	}
	return w.claim(candidates)
}

// appendCommittedKeys adds to keys those of the committed rows that have the values of rows.
func (w *writer) appendCommittedKeys(keys *batch.Batch, u *unique, rows *batch.Batch) (err error) {
	s := w.session
	var found *exec.Snapshot
	for found == nil && err == nil {
		err = s.db.Graph.Read(func(v graph.View) error {
			flow, err := v.Flow(w.target.ID)
			if err == nil && v.Index(flow, u.ID) != nil {
				found, err = flow.Search(u.ID, exec.Equal(rows, u.Columns), w.now, true)
			}
			return err
		})
		if found == nil && err == nil {
			err = s.txn.BuildIndexes(w.ctx, w.target, func(int64) {})
		}
	}
	if err == nil {
		err = found.As(w.target.Layout()).Scan(w.ctx, func(wave exec.Wave) error {
			for _, b := range wave {
				keys.AppendBatch(b.Pick(w.target.Key))
			}
			return nil
		})
	}
	return err
}

func columnsAt(r *catalog.Relation, places []int) (list []types.Column) {
	for _, place := range places {
		list = append(list, r.Columns[place].Column)
	}
	return list
}

// clashes gives, for each of rows, a place in c.at of a row with its values, or -1.
// It passes over one that has its key too, if so asked.
func (w *writer) clashes(u *unique, rows *batch.Batch, c claim, othersOnly bool) []int32 {
	found, byValue := slices.Repeat([]int32{-1}, rows.Len), map[string][]int32{}
	for i, at := range c.at {
		if at >= 0 && c.repeats[i] != exec.EarlierInBatch {
			value := exec.Key(c.present, u.Columns, int(at))
			byValue[value] = append(byValue[value], int32(i))
		}
	}
	for row := 0; len(byValue) > 0 && row < rows.Len; row++ {
		for _, i := range byValue[exec.Key(rows, u.Columns, row)] {
			if !othersOnly || exec.Key(rows, w.target.Key, row) != exec.Key(c.present, w.target.Key, int(c.at[i])) {
				found[row] = i
			}
		}
	}
	return found
}

// checkUnique checks rows that have just been stored, in the place of old if that is not nil.
func (w *writer) checkUnique(all, old *batch.Batch) error {
	for _, u := range w.uniques {
		places := u.valued(all, old)
		if len(places) == 0 {
			continue
		}
		rows := (&batch.Batch{Len: all.Len, Columns: all.Columns}).Keep(places)
		claims, repeats, err := w.lockValues(u, rows)
		if err != nil {
			return err
		}
		c, err := w.holders(u, rows)
		if err != nil {
			return err
		}
		for row, other := range w.clashes(u, rows, c, true) {
			if other >= 0 || repeats[row] == exec.EarlierInBatch {
				return rowError{w.duplicateKey(u.Name, u.Columns, rows, row), int(places[row])}
			}
		}
		if err := w.session.txn.Overlay(u.ID).Write(claims, w.session.txn.Statement); err != nil {
			return err
		}
	}
	return nil
}

// claimAll checks rows that a table had before its new index, none of which may come twice.
func (w *writer) claimAll(u *unique, all *batch.Batch) error {
	rows := all.Keep(u.valued(all, nil))
	claims, repeats, err := w.lockValues(u, rows)
	if err != nil {
		return err
	}
	if row := slices.IndexFunc(repeats, func(r exec.Repeat) bool { return r != exec.FirstTime }); row >= 0 {
		return sqlerr.New(sqlerr.UniqueViolation, "could not create unique index %q", u.Name).WithDetail("%s is duplicated.", w.describeKey(u.Columns, rows, row))
	}
	return w.session.txn.Overlay(u.ID).Write(claims, w.session.txn.Statement)
}

// upsert is add for an ON CONFLICT that a unique index may decide. It counts what it writes.
func (w *writer) upsert(rows *batch.Batch, onConflict *onConflict) error {
	for _, u := range w.uniques {
		if !onConflict.follows(u.ID) {
			continue
		}
		places := u.valued(rows, nil)
		valued := rows.Keep(places)
		_, repeats, err := w.lockValues(u, valued)
		if err != nil {
			return err
		}
		if slices.Contains(repeats, exec.EarlierInBatch) {
			// What becomes of the later row depends on what becomes of the earlier.
			if err := w.upsert(rows.Slice(0, rows.Len/2), onConflict); err != nil {
				return err
			}
			return w.upsert(rows.Slice(rows.Len/2, rows.Len), onConflict)
		}
		c, err := w.holders(u, valued)
		if err != nil {
			return err
		}
		var conflicting, present []int32
		for row, i := range w.clashes(u, valued, c, false) {
			if i < 0 {
				continue
			}
			if onConflict.set != nil && c.repeats[i] == exec.AlreadyWritten {
				return affectedTwice()
			}
			conflicting, present = append(conflicting, places[row]), append(present, c.at[i])
		}
		if onConflict.set != nil {
			return w.updateConflicts(rows, conflicting, c.present, present, onConflict)
		}
		rows = rows.Keep(exec.Without(rows.Len, conflicting))
	}
	if !onConflict.follows(w.target.KeyID) {
		onConflict = nil
	}
	return w.addAndCount(rows, onConflict)
}

// updateConflicts runs DO UPDATE for some of rows, each on its row of holders, and adds the others.
func (w *writer) updateConflicts(rows *batch.Batch, conflicting []int32, holders *batch.Batch, present []int32, onConflict *onConflict) error {
	if len(conflicting) == 0 {
		return w.addAndCount(rows, nil)
	}
	old, next, kept, err := w.resolve(holders.Take(present), rows.Take(conflicting), onConflict)
	if err == nil {
		err = w.update(old, next)
	}
	free := exec.Without(rows.Len, conflicting)
	added := rows.Take(free)
	if err == nil && added.Len > 0 {
		_, err = w.add(added, nil)
	}
	if err != nil {
		return err
	}
	for _, i := range kept {
		free = append(free, conflicting[i])
	}
	return w.wrote(inOrder(free, added, next))
}
