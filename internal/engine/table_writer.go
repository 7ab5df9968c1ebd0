package engine

import (
	"cmp"
	"slices"
	"strings"

	"ebb/exec"
	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/engine/database"
	"ebb/internal/engine/graph"
	"ebb/internal/expr"
	"ebb/planner"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// onConflict is a compiled ON CONFLICT clause.
type onConflict struct {
	set      exec.Projection // nil for DO NOTHING
	where    *expr.Program
	arbiters []catalog.ID
}

func (c *onConflict) follows(index catalog.ID) bool { return slices.Contains(c.arbiters, index) }

func compileOnConflict(clause *planner.OnConflict) (c *onConflict, err error) {
	if clause == nil {
		return nil, nil
	}
	if c = (&onConflict{arbiters: clause.Arbiters}); clause.Set != nil {
		c.set, err = exec.NewProjection(clause.Set)
	}
	if err == nil {
		c.where, err = expr.Compile(cmp.Or(clause.Where, expr.Boolean(true)))
	}
	return c, err
}

// claim is rows whose keys the transaction has locked, with what those keys hold.
type claim struct {
	keyed   exec.Keyed
	repeats []exec.Repeat
	present *batch.Batch
	// at gives each row's place in present, or -1 if its key holds no row.
	at []int32
}

// lock takes the keys of some rows of a table.
func (w *writer) lock(table *catalog.Relation, rows *batch.Batch) (keyed exec.Keyed, repeats []exec.Repeat, err error) {
	s := w.session
	overlay := s.txn.OpenOverlay(table)
	ctx, stop := s.settings.limitLockTime(w.ctx)
	defer stop()
	keyed = overlay.WithKeys(rows)
	repeats, err = s.txn.Lock(ctx, table.ID, keyed)
	return keyed, repeats, err
}

func (w *writer) claim(rows *batch.Batch) (c claim, err error) {
	if c.keyed, c.repeats, err = w.lock(w.target, rows); err == nil {
		err = w.readClaimed(&c)
	}
	return c, err
}

// readClaimed finds what the keys of a claim hold.
func (w *writer) readClaimed(c *claim) error {
	s, rows := w.session, c.keyed.Batch
	var places []int32
	err := s.db.Graph.Read(func(v graph.View) (err error) {
		keys := rows.Pick(w.target.Key)
		c.present, places, err = s.lookup(v, w.target, keys, w.now)
		return cmp.Or(err, w.checkAddedColumns(v, keys))
	})
	c.at = slices.Repeat([]int32{-1}, rows.Len)
	for i, place := range places {
		c.at[place] = int32(i)
	}
	return err
}

// store writes rows whose keys are locked. One that is taken back deletes its key. old,
// unless it is nil, has the row that each replaces.
func (w *writer) store(rows, old *batch.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	return w.storeKeyed(w.session.txn.Overlay(w.target.ID).As(w.target).WithKeys(rows), old)
}

func (w *writer) storeKeyed(rows exec.Keyed, old *batch.Batch) error {
	txn := w.session.txn
	if err := txn.Overlay(w.target.ID).Write(rows, txn.Statement); err != nil {
		return err
	}
	if err := w.checkUnique(rows.Batch, old); err != nil {
		return err
	}
	return txn.Write(database.Prepare(w.target, rows.Batch, w.now))
}

func (w *writer) insertIntoTable(rows *batch.Batch, onConflict *onConflict) error {
	if w.target.KeyName == "" {
		rows = rows.WithColumns(append(slices.Clip(rows.Columns), w.session.db.RowIDs(rows.Len)))
	}
	if onConflict != nil {
		return w.upsert(rows, onConflict)
	}
	return w.addAndCount(rows, nil)
}

func (w *writer) addAndCount(rows *batch.Batch, onConflict *onConflict) (err error) {
	if w.target.KeyName == "" || rows.Len == 0 {
		// Nobody else can know a new row id, so there is nothing to lock.
		err = w.store(rows, nil)
	} else {
		rows, err = w.add(rows, onConflict)
	}
	if err != nil {
		return err
	}
	return w.wrote(rows)
}

func affectedTwice() error {
	return sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
		WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
}

// add stores the rows whose keys are free. onConflict, if it is not nil, deals with
// the rest. It returns what it wrote, in the order of rows.
func (w *writer) add(rows *batch.Batch, onConflict *onConflict) (*batch.Batch, error) {
	c, err := w.claim(rows)
	if err != nil {
		return nil, err
	}
	var free, conflicting, present []int32
	for row, at := range c.at {
		switch {
		case at < 0 && c.repeats[row] != exec.EarlierInBatch:
			free = append(free, int32(row))
		case onConflict == nil:
			return nil, rowError{w.duplicateKey(w.target.KeyName, w.target.Key, rows, row), row}
		case onConflict.set == nil:
		case c.repeats[row] != exec.FirstTime:
			return nil, affectedTwice()
		default:
			conflicting, present = append(conflicting, int32(row)), append(present, at)
		}
	}
	if len(free) == rows.Len {
		return rows, w.storeKeyed(c.keyed, nil)
	}
	if len(conflicting) == 0 {
		written := rows.Take(free)
		return written, w.store(written, nil)
	}
	old, next, kept, err := w.resolve(c.present.Keep(present), rows.Keep(conflicting), onConflict)
	if err != nil {
		return nil, err
	}
	if len(free) == 0 {
		return next, w.update(old, next)
	}
	written := rows.Take(free)
	for _, i := range kept {
		free = append(free, conflicting[i])
	}
	all := inOrder(free, written, next)
	if !w.keyMoves(old, next) && w.uniques == nil {
		return all, w.store(all, nil)
	}
	if err := w.store(written, nil); err != nil {
		return nil, err
	}
	return all, w.update(old, next)
}

// inOrder joins two batches and sorts their rows by places, which has a number for each.
func inOrder(places []int32, first, second *batch.Batch) *batch.Batch {
	joined, order := first.Empty(), make([]int32, len(places))
	joined.AppendBatch(first)
	joined.AppendBatch(second)
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(places[a], places[b]) })
	return joined.Take(order)
}

func (w *writer) duplicateKey(constraint string, columns []int, rows *batch.Batch, row int) error {
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", constraint).
		WithDetail("%s already exists.", w.describeKey(columns, rows, row))
}

func (w *writer) describeKey(columns []int, rows *batch.Batch, row int) string {
	var names []string
	for _, c := range columns {
		names = append(names, w.target.Columns[c].Name)
	}
	return "Key (" + strings.Join(names, ", ") + ")=(" + string(w.format(rows, row, columns)) + ")"
}

// resolve runs DO UPDATE on present rows and the rows that they excluded. It returns
// those that its WHERE lets change, what they become, and their places.
func (w *writer) resolve(present, excluded *batch.Batch, onConflict *onConflict) (old, next *batch.Batch, kept []int32, err error) {
	pairs := present.WithColumns(slices.Concat(present.Columns, excluded.Columns))
	holds, err := onConflict.where.Eval(w.env, pairs)
	if err != nil {
		return nil, nil, nil, err
	}
	kept = holds.TrueRows()
	if next, err = onConflict.set.Apply(w.env, pairs.Keep(kept)); err != nil {
		return nil, nil, nil, err
	}
	r, err := w.prepare(next)
	return present.Keep(kept), r.rows, kept, err
}

// replace puts next in the place of old, whose keys are locked, row by row.
func (w *writer) replace(old, next *batch.Batch) error {
	r, err := w.prepare(next)
	if err == nil {
		err = w.update(old, r.rows)
	}
	if err != nil {
		return err
	}
	return w.wrote(r.rows)
}

func (w *writer) keyMoves(old, next *batch.Batch) bool {
	for row := range old.Len {
		if !sameValues(old, next, row, w.target.Key) {
			return true
		}
	}
	return false
}

// update replaces rows by others, whose keys must be free once the old have gone.
func (w *writer) update(old, next *batch.Batch) error {
	if !w.keyMoves(old, next) {
		return w.store(next, old)
	}
	if err := w.remove(old); err != nil {
		return err
	}
	_, err := w.add(next, nil)
	return err
}

// remove deletes rows whose keys are locked. Only their keys are journalled.
func (w *writer) remove(rows *batch.Batch) error {
	keys := &batch.Batch{Len: rows.Len, Columns: slices.Clone(rows.Columns), Weights: slices.Repeat([]int8{-1}, rows.Len)}
	for c, column := range w.target.Columns {
		if !slices.Contains(w.target.Key, c) {
			keys.Columns[c] = batch.Constant(column.Type, types.Null, rows.Len)
		}
	}
	return w.store(keys, nil)
}

// sameValues reports whether a row holds the very same values in these columns of two batches.
func sameValues(a, b *batch.Batch, row int, columns []int) bool {
	return !slices.ContainsFunc(columns, func(c int) bool { return !a.Columns[c].Value(row).Same(b.Columns[c].Value(row)) })
}
