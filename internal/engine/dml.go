package engine

import (
	"cmp"
	"context"

	"ebb/exec"
	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/client"
	"ebb/internal/engine/ledger"
	"ebb/planner"
	"ebb/sql"
	"ebb/sql/types"
)

// insertion is a compiled INSERT.
type insertion struct {
	target     *catalog.Relation
	source     *runnable
	onConflict *onConflict
	returning  *returning
}

func (s *session) bindInsert(c *planner.Context, tree *sql.Insert) (bound, error) {
	planned, err := c.Insert(tree)
	if err != nil {
		return bound{}, err
	}
	insert := insertion{target: planned.Target}
	var errs [3]error
	insert.source, errs[0] = newRunnable(planned.Source)
	insert.onConflict, errs[1] = compileOnConflict(planned.OnConflict)
	insert.returning, errs[2] = compileReturning(planned.Returning)
	run := func(ctx context.Context, params []types.Value) (*client.Result, error) {
		return s.insert(ctx, insert, params, "INSERT 0")
	}
	return bound{columns: returnedColumns(planned.Returning), writes: "INSERT", byKey: insert.source.brief, run: run}, cmp.Or(errs[:]...)
}

func (s *session) insert(ctx context.Context, insert insertion, params []types.Value, command string) (*client.Result, error) {
	w, err := s.newWriter(ctx, insert.target, params, insert.returning)
	if err != nil {
		return nil, err
	}
	r, err := insert.source.open(s, w.env)
	if err != nil {
		return nil, err
	}
	defer r.close()
	err = r.each(ctx, func(rows *batch.Batch) error {
		ready, err := w.prepare(rows)
		if err != nil {
			return err
		}
		return w.insert(ready, insert.onConflict)
	})
	if err != nil {
		return nil, err
	}
	return w.finish(command), nil
}

func (s *session) bindModify(c *planner.Context, tree sql.Statement) (bound, error) {
	modify, err := c.Modify(tree)
	if err != nil {
		return bound{}, err
	}
	source, err := newRunnable(modify.Source)
	if err != nil {
		return bound{}, err
	}
	returning, err := compileReturning(modify.Returning)
	command := "UPDATE"
	if modify.Delete {
		command = "DELETE"
	}
	run := func(ctx context.Context, params []types.Value) (*client.Result, error) {
		w, err := s.newWriter(ctx, modify.Target, params, returning)
		if err == nil {
			err = w.modify(modify, source)
		}
		if err != nil {
			return nil, err
		}
		return w.finish(command), nil
	}
	return bound{columns: returnedColumns(modify.Returning), writes: command, byKey: source.brief, run: run}, err
}

// modify runs an UPDATE or DELETE as READ COMMITTED does. A row that another
// transaction has changed since the statement began is judged again as it now is.
func (w *writer) modify(m *planner.Modify, source *runnable) error {
	before := w.session.db.Graph.Ledger()
	r, err := source.open(w.session, w.env)
	if err != nil {
		return err
	}
	defer r.close()
	for {
		var changed []*batch.Batch
		err := r.each(w.ctx, func(rows *batch.Batch) error {
			unchanged, latest, err := w.lockAsRead(rows.WithColumns(rows.Columns[:len(w.target.Columns)]), before)
			if err != nil {
				return err
			}
			if latest != nil {
				changed = append(changed, latest)
			}
			return w.modifyLocked(rows.Keep(unchanged), m.Delete)
		})
		if err != nil || len(changed) == 0 {
			return err
		}
		// They are locked now, so this is the last round.
		r.input(m.Scan).rows = source.through(w.env, picking(fixed(changed...), scanOf(m.Scan).Columns))
	}
}

// lockAsRead locks rows that were read after the commit of a ledger. It returns the places
// of those that are still the same, and what any others have become.
func (w *writer) lockAsRead(rows *batch.Batch, before *ledger.Ledger) (unchanged []int32, latest *batch.Batch, err error) {
	var c claim
	if c.keyed, c.repeats, err = w.lock(w.target, rows); err != nil {
		return nil, nil, err
	}
	// Another writer frees a row only after its commit. With no commit since, none need be read again.
	committed := before.Catalog.Get(w.target.ID)
	current := w.session.db.Graph.Ledger() == before && (committed == nil || len(committed.Columns) <= len(w.target.Columns))
	if !current {
		if err := w.readClaimed(&c); err != nil {
			return nil, nil, err
		}
	}
	var moved []int32
	for row, repeat := range c.repeats {
		switch {
		case repeat != exec.FirstTime || !current && c.at[row] < 0:
		case current || sameRow(rows, row, c.present, int(c.at[row])):
			unchanged = append(unchanged, int32(row))
		default:
			moved = append(moved, c.at[row])
		}
	}
	if moved != nil {
		latest = c.present.Take(moved)
	}
	return unchanged, latest, nil
}

// modifyLocked takes rows of a Modify's Source.
func (w *writer) modifyLocked(rows *batch.Batch, deleting bool) error {
	width := len(w.target.Columns)
	old := rows.WithColumns(rows.Columns[:width])
	if !deleting {
		return w.replace(old, rows.WithColumns(rows.Columns[width:]))
	}
	if err := w.remove(old); err != nil {
		return err
	}
	return w.wrote(old)
}

// sameRow reports whether two rows hold the very same values in all of a's columns.
func sameRow(a *batch.Batch, aRow int, b *batch.Batch, bRow int) bool {
	for c := range a.Columns {
		if !a.Columns[c].Value(aRow).Same(b.Columns[c].Value(bRow)) {
			return false
		}
	}
	return true
}
