package exec

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/expr"
	"ebb/planner/reuse"
	"ebb/sql/types"
	"ebb/state"
)

// Image is the state of a Flow as of one step, for another to go on from. It must be closed.
type Image struct {
	// flow is read only for what never changes.
	flow     *Flow
	relation *catalog.Relation
	tables   *state.Image
	tallies  map[int][tallies]int64
	rows     *Snapshot // nil for a sink
}

// Image freezes the Flow, between steps.
func (f *Flow) Image(now int64) (_ *Image, err error) {
	image := &Image{flow: f, relation: f.relation, tallies: map[int][tallies]int64{f.own.number: f.own.tally.stored}}
	for _, s := range f.stages {
		image.tallies[s.number] = s.tally.stored
	}
	if image.tables, err = f.space.Image(); err != nil {
		return nil, err
	}
	if f.relation.Kind != catalog.Sink {
		if image.rows, err = f.results.snapshot(now); err != nil {
			image.tables.Close()
			return nil, err
		}
	}
	return image, nil
}

// Close releases the image. It may be called again.
func (i *Image) Close() {
	if i.tables.Close(); i.rows != nil {
		i.rows.Close()
		i.rows = nil
	}
}

// HasFailures reports whether the Flow has ever left out a row on which an expression failed.
func (f *Flow) HasFailures() bool {
	return f.rejects.failures.table.Counts().Entries > 0 || f.own.tally.get(tallyErrorsTrimmed) > 0
}

// HasForgotten reports whether any of the Flow's state has ever expired or been cleared.
func (f *Flow) HasForgotten() bool {
	return slices.ContainsFunc(f.stages, func(s *stage) bool { return s.tally.get(tallyExpired) > 0 })
}

// StoresResults reports whether the Flow's rows are kept, by it or by a sink's receiver,
// other than as its last operator's state.
func (f *Flow) StoresResults() bool {
	_, held := f.results.(*heldRows)
	return !held
}

// Inherit gives a new Flow the state of an image in place of its First step, and returns
// the Flow to use from then on. step follows the image's last.
func (f *Flow) Inherit(ctx context.Context, step Step, image *Image, fit *reuse.Fit) (*Flow, error) {
	copiesResults := fit.Identical && storesAlike(f.results, image.flow.results)
	if err := f.copyTables(ctx, image, fit, copiesResults); err != nil {
		return nil, err
	}
	// It starts under the old options, so that what had expired stays expired.
	r, before, old := f.relation, *f.relation, image.relation.Options
	before.Plan, before.Options.RetentionMicros, before.Options.RejectRetentionMicros = fit.Before, old.RetentionMicros, old.RejectRetentionMicros
	f, err := NewFlow(&before, f.host)
	if err != nil {
		return nil, err
	}
	f.own.tally.inherit(image.tallies[f.own.number])
	f.changes.startAfter(step.Commit)
	for place, oldPlace := range fit.Nodes {
		f.stages[place].tally.inherit(image.tallies[image.flow.stages[oldPlace].number])
	}
	f.Begin(ctx, step, false)
	if !copiesResults && f.StoresResults() && image.rows != nil {
		err = f.convertResults(image, fit)
	}
	err = cmp.Or(err, f.convertLateRows(image), f.rejects.storeFailures(step))
	if err = cmp.Or(err, f.Alter(ctx, step, r)); err != nil {
		return nil, err
	}
	return f.Reopen(r)
}

func (t *tally) inherit(counters [tallies]int64) {
	for counter, n := range counters {
		t.set(counter, n)
	}
}

// Reopen returns a Flow on the state of f, between steps, for a relation whose plan
// lays that out alike. f must not be used again.
func (f *Flow) Reopen(r *catalog.Relation) (*Flow, error) { return f.ReopenOn(r, f.host) }

// ReopenOn is Reopen for another host, with the same space.
func (f *Flow) ReopenOn(r *catalog.Relation, host Host) (*Flow, error) {
	next, err := NewFlow(r, host)
	if err == nil {
		next.changes.position, next.changes.written = f.changes.position, f.changes.written
	}
	return next, err
}

func storesAlike(a, b results) bool {
	switch a := a.(type) {
	case *rowLog:
		_, alike := b.(*rowLog)
		return alike
	case *resultTable:
		b, alike := b.(*resultTable)
		return alike && slices.Equal(a.codec.key, b.codec.key) && a.finalColumn == b.finalColumn
	}
	return false
}

func tableOf(r results) *state.Keyed {
	if log, ok := r.(*rowLog); ok {
		return log.table
	}
	return r.(*resultTable).table
}

func (f *Flow) copyTables(ctx context.Context, image *Image, fit *reuse.Fit, results bool) error {
	old := image.flow
	from := map[int]int{f.rejects.failures.table.Number(): old.rejects.failures.table.Number()}
	if results {
		from[tableOf(f.results).Number()] = tableOf(old.results).Number()
	}
	for place, oldPlace := range fit.Nodes {
		for i := range f.stages[place].tables {
			from[f.stages[place].number*tablesPerStage+i] = old.stages[oldPlace].number*tablesPerStage + i
		}
	}
	for number, oldNumber := range from {
		if err := f.space.Fill(ctx, number, image.tables, oldNumber); err != nil {
			return err
		}
	}
	return nil
}

func (f *Flow) convertResults(image *Image, fit *reuse.Fit) error {
	projection, err := NewProjection(fit.Columns)
	if err != nil {
		return err
	}
	condition, err := expr.Compile(cmp.Or(fit.Condition, expr.Boolean(true)))
	if err != nil {
		return err
	}
	columns := image.flow.stages[len(image.flow.stages)-1].node.Columns
	convert := func(b *batch.Batch) (*batch.Batch, error) {
		b, _, err := attempt(f.own, b, columns, func(b *batch.Batch) (*batch.Batch, error) {
			kept, err := condition.Filter(f.env, b)
			if err != nil {
				return nil, err
			}
			return projection.Apply(f.env, kept)
		})
		return b, err
	}
	if old, ok := image.flow.results.(*rowLog); ok && storesAlike(old, f.results) {
		return f.results.(*rowLog).convert(f.ctx, image.tables.Entries(old.table.Number()), old.types, convert)
	}
	return image.rows.Scan(f.ctx, func(wave Wave) error {
		wave, err := f.own.mapBatches(wave, convert)
		if err != nil || len(wave) == 0 {
			return err
		}
		return f.results.apply(wave)
	})
}

func (f *Flow) convertLateRows(image *Image) error {
	old, columns := image.flow.rejects.late, f.relation.LateColumns
	places := make([]int, len(columns))
	for i, column := range columns {
		places[i] = slices.Index(image.relation.LateColumns, column)
	}
	return f.rejects.late.convert(f.ctx, image.tables.Entries(old.table.Number()), old.types, func(b *batch.Batch) (*batch.Batch, error) {
		return pickOrNull(b, places, f.rejects.lateTypes), nil
	})
}

// pickOrNull is Pick with NULL for a place of -1.
func pickOrNull(b *batch.Batch, places []int, columns []types.Type) *batch.Batch {
	picked := make([]batch.Vector, len(places))
	for i, place := range places {
		if place < 0 {
			picked[i] = batch.Constant(columns[i], types.Null, b.Len)
		} else {
			picked[i] = b.Columns[place]
		}
	}
	return b.WithColumns(picked)
}

// convert fills l from the entries of another log, which keep their places and stamps.
func (l *rowLog) convert(ctx context.Context, entries *state.Snapshot, columns []types.Type, convert func(*batch.Batch) (*batch.Batch, error)) error {
	return entries.Scan(0, func(r state.Record) error {
		b, err := batch.DecodeBlock(r.Value, columns, nil)
		if err == nil {
			b, err = convert(b)
		}
		if err = errors.Join(err, ctx.Err()); err != nil || b.Len == 0 {
			return err
		}
		r.Value = batch.AppendBlock(nil, b)
		return l.put(r)
	})
}

func (l *rowLog) put(r state.Record) error {
	return locked(l.table, 0, func(g *state.Group) error {
		e, _ := g.Resize(state.NewKey(r.Key), len(r.Value))
		copy(e.Value(), r.Value)
		g.Touch(e, true, r.Stamp)
		return nil
	})
}
