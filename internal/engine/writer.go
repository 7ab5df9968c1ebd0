package engine

import (
	"context"
	"slices"

	"ebb/exec"
	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/client"
	"ebb/internal/engine/database"
	"ebb/internal/expr"
	"ebb/planner"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// writer carries one statement's rows into a stream or table.
type writer struct {
	session *session
	ctx     context.Context
	target  *catalog.Relation
	env     *expr.Env
	// now is when the statement began.
	now int64

	uniques []*unique
	checks  []*expr.Program

	count, futureRows int64
	returning         *returning
	returned          []*batch.Batch
	returnedBytes     int
}

// maxReturnedBytes bounds the result of RETURNING, which is held until the
// statement has done all its writing.
const maxReturnedBytes = 64 << 20

func (s *session) newWriter(ctx context.Context, target *catalog.Relation, params []types.Value, returning *returning) (w *writer, err error) {
	w = &writer{session: s, ctx: ctx, target: target, env: s.env(ctx, params), now: s.db.Now(), returning: returning}
	if target.Kind == catalog.Table {
		err = w.share()
	}
	if err == nil {
		err = w.compileChecks()
	}
	return w, err
}

func (w *writer) compileChecks() (err error) {
	w.checks = make([]*expr.Program, len(w.target.Checks))
	for i := 0; err == nil && i < len(w.checks); i++ {
		w.checks[i], err = expr.Compile(w.target.Checks[i].Condition)
	}
	return err
}

// share joins a table's writers, and takes up any constraint that came while it waited.
func (w *writer) share() error {
	s := w.session
	ctx, stop := s.settings.limitLockTime(w.ctx)
	defer stop()
	if err := s.txn.Share(ctx, w.target); err != nil {
		return err
	}
	c, err := s.txn.Catalog()
	if err != nil {
		return err
	}
	switch latest := c.Get(w.target.ID); {
	case latest == nil: // the commit will fail
	case len(latest.Columns) == len(w.target.Columns):
		w.target = latest
	case latest.AsksMoreThan(w.target):
		return outdatedPlan{sqlerr.New(sqlerr.SerializationFailure, "could not serialize access, as %q has gained a column and a constraint", latest.Name)}
	}
	for _, index := range w.target.Indexes {
		if index.Unique {
			w.uniques = append(w.uniques, newUnique(w.target, index))
		}
	}
	return s.db.Settle(w.now)
}

// rowError is an error about one row of a batch, for COPY to find the line of.
type rowError struct {
	error
	row int
}

func (e rowError) Unwrap() error { return e.error }

// check enforces NOT NULL, CHECK and the limit on a row's size. Any goroutine may call it.
func (w *writer) check(rows *batch.Batch) error {
	for c := range rows.Columns {
		column := &w.target.Columns[c]
		isEventTime := w.target.EventTime != nil && w.target.EventTime.Column == c
		if !column.NotNull && !isEventTime {
			continue
		}
		if row := slices.Index(rows.Columns[c].Nulls, true); row >= 0 {
			err := sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q violates not-null constraint", column.Name, w.target.Name).
				WithDetail("Failing row contains (%s).", w.format(rows, row, nil))
			if isEventTime {
				err.Hint = "The stream's watermark follows this column, so each row needs a time."
			}
			return rowError{err, row}
		}
	}
	for i, check := range w.checks {
		holds, err := check.Eval(w.env, rows)
		if err != nil {
			return err
		}
		for row := range rows.Len {
			if !holds.IsNull(row) && holds.Words[row] == 0 {
				return rowError{sqlerr.New(sqlerr.CheckViolation, "new row for relation %q violates check constraint %q", w.target.Name, w.target.Checks[i].Name).
					WithDetail("Failing row contains (%s).", w.format(rows, row, nil)), row}
			}
		}
	}
	return exec.CheckRowSizes(rows)
}

// format writes the given columns of a row, or all that are visible for nil.
func (w *writer) format(rows *batch.Batch, row int, columns []int) (text []byte) {
	const maxValueBytes = 64
	if columns == nil {
		for c := range w.target.Visible() {
			columns = append(columns, c)
		}
	}
	for i, c := range columns {
		if i > 0 {
			text = append(text, ", "...)
		}
		if value := rows.Columns[c].Value(row); value.Null {
			text = append(text, "null"...)
		} else {
			text = append(text, sqlerr.Clip(types.AppendText(nil, rows.Columns[c].Type, value, types.Style{Zone: w.env.Zone}), maxValueBytes)...)
		}
	}
	return text
}

// ready is rows to insert, once all that needs no order has been done to them.
type ready struct {
	rows *batch.Batch
	// prepared is set for a stream, whose rows need no further checks.
	prepared *database.Prepared
}

// prepare takes rows with the target's visible columns. Any goroutine may call it.
func (w *writer) prepare(rows *batch.Batch) (ready, error) {
	if rows = (&batch.Batch{Len: rows.Len, Columns: rows.Columns}); !w.hasTypes(rows) {
		rows.Columns = slices.Clone(rows.Columns)
		for c := range rows.Columns {
			rows.Columns[c].Type = w.target.Columns[c].Type
		}
	}
	if err := w.check(rows); err != nil || w.target.Kind != catalog.Stream {
		return ready{rows: rows}, err
	}
	return ready{rows, database.Prepare(w.target, rows, w.session.db.Now())}, nil
}

func (w *writer) hasTypes(rows *batch.Batch) bool {
	return slices.EqualFunc(rows.Columns, w.target.Columns[:len(rows.Columns)], func(v batch.Vector, c catalog.Column) bool { return v.Type == c.Type })
}

// insert adds rows that prepare has returned.
func (w *writer) insert(r ready, onConflict *onConflict) error {
	if r.prepared == nil {
		return w.insertIntoTable(r.rows, onConflict)
	}
	w.futureRows += r.prepared.FutureRows
	if err := w.session.txn.Write(r.prepared); err != nil {
		return err
	}
	return w.wrote(r.rows)
}

// wrote counts rows that the statement has affected.
func (w *writer) wrote(rows *batch.Batch) error {
	if w.count += int64(rows.Len); w.returning == nil || rows.Len == 0 {
		return w.ctx.Err()
	}
	returned, err := w.returning.projection.Apply(w.env, &batch.Batch{Len: rows.Len, Columns: rows.Columns})
	if err != nil {
		return err
	}
	if w.returnedBytes += returned.Size(); w.returnedBytes > maxReturnedBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "RETURNING yields more than %d MiB", maxReturnedBytes>>20)
	}
	w.returned = append(w.returned, returned)
	return nil
}

// finish ends the statement.
func (w *writer) finish(command string) *client.Result {
	if w.futureRows > 0 {
		notice := sqlerr.Warn("%s for %q dated too far in the future to move its watermark", countRows(w.futureRows), w.target.Name)
		notice.Hint = "They are kept and counted. The stream's max_future option says how far ahead of the clock a row may be."
		w.session.notify(notice)
	}
	result := &client.Result{Command: command, Counted: true, Count: w.count}
	if w.returning != nil {
		result.Columns, result.Rows = w.returning.columns, &readyRows{w.returned}
	}
	return result
}

// returning is a compiled RETURNING clause.
type returning struct {
	columns    []types.Column
	projection exec.Projection
}

func compileReturning(clause *planner.Returning) (*returning, error) {
	if clause == nil {
		return nil, nil
	}
	projection, err := exec.NewProjection(clause.Exprs)
	return &returning{clause.Columns, projection}, err
}

func returnedColumns(returning *planner.Returning) []types.Column {
	if returning == nil {
		return nil
	}
	return returning.Columns
}
