package engine

import (
	"cmp"
	"context"
	"slices"

	"ebb/exec"
	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/engine/graph"
	"ebb/internal/engine/ledger"
	"ebb/internal/expr"
	"ebb/internal/journal"
	"ebb/internal/pgcatalog"
	"ebb/planner/plan"
	"ebb/sql/types"
)

// source emits rows that were fixed when it was opened.
type source func(ctx context.Context, emit func(exec.Wave) error) error

// reading is a plan with its inputs, all as of one commit, and as the session's
// transaction had left them when the statement began. It must be closed.
type reading struct {
	session *session
	plan    *plan.Plan
	env     *expr.Env
	catalog *catalog.Catalog
	// now is the time by which retention is judged.
	now      int64
	inputs   []input
	searches map[*plan.Scan][]exec.Stretch
	closers  []func()
	workers  int
}

// input is a Scan node with its rows.
type input struct {
	node *plan.Node
	keys *batch.Batch // of a look-up
	rows source
}

func (r *reading) input(node *plan.Node) *input {
	return &r.inputs[slices.IndexFunc(r.inputs, func(in input) bool { return in.node == node })]
}

func (s *session) read(p *plan.Plan, env *expr.Env) (r *reading, err error) {
	if err := s.startQuery(); err != nil {
		return nil, err
	}
	r = &reading{session: s, plan: p, env: env, workers: s.db.Workers}
	for _, node := range p.Nodes {
		if scanOf(node) != nil {
			r.inputs = append(r.inputs, input{node: node})
		}
	}
	if r.inputs == nil {
		return r, nil
	}
	r.now = s.db.Now()
	if r.catalog, err = s.catalog(); err != nil {
		return nil, err
	}
	if err = r.evaluateKeys(); err == nil {
		err = s.db.Settle(r.now)
	}
	if err == nil {
		err = s.db.Graph.Read(func(v graph.View) (err error) {
			for i := 0; i < len(r.inputs) && err == nil; i++ {
				in := &r.inputs[i]
				in.rows, err = r.open(v, scanOf(in.node), in.keys)
			}
			return err
		})
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// planned returns the revision of a relation that a scan was made for, or nil if it has been dropped.
func (r *reading) planned(scan *plan.Scan) *catalog.Relation {
	latest := r.catalog.Get(scan.Relation)
	if then := r.session.acting.catalog; latest != nil && then != nil {
		return cmp.Or(then.Get(scan.Relation), latest)
	}
	return latest
}

func scanOf(node *plan.Node) *plan.Scan {
	scan, _ := node.Op.(*plan.Scan)
	return scan
}

// evaluateKeys evaluates the keys of look-ups, which may run any function, before
// commits are held up.
func (r *reading) evaluateKeys() (err error) {
	for i := 0; i < len(r.inputs) && err == nil; i++ {
		scan := scanOf(r.inputs[i].node)
		relation := r.planned(scan)
		if relation == nil {
			return ledger.Dropped()
		}
		if scan.Search != nil {
			err = r.evaluateSearch(relation, scan)
		}
		if scan.Part == plan.State {
			err = r.evaluateKeyTexts(&r.inputs[i])
		}
		if scan.Lookup != nil && err == nil {
			key := make([]types.Type, len(relation.Key))
			for part, column := range relation.Key {
				key[part] = relation.Columns[column].Type
			}
			r.inputs[i].keys, err = exec.LookupKeys(r.env, key, scan.Lookup)
		}
	}
	return err
}

func (r *reading) open(v graph.View, scan *plan.Scan, keys *batch.Batch) (source, error) {
	relation := r.planned(scan)
	if pgcatalog.Computes(relation.ID) {
		return r.openDescription(scan), nil
	}
	if pinned := r.session.pinned; pinned.covers(v, relation, scan) {
		return pinned.open(relation, scan, keys)
	}
	if scan.Part == plan.State {
		entries, err := r.openState(v, relation, scan.Columns, keys)
		return picking(entries, scan.Columns), err
	}
	if relation.Kind == catalog.Stream {
		return r.openStream(v, relation, scan.Columns), nil
	}
	if keys != nil && relation.Kind != catalog.System {
		rows, _, err := r.session.lookup(v, relation, keys, r.now)
		if err != nil {
			return nil, err
		}
		return fixed(rows.Pick(scan.Columns)), nil
	}
	whole, err := r.openWhole(v, relation, scan)
	return picking(whole, scan.Columns), err
}

func picking(whole source, columns []int) source {
	return mapping(whole, func(b *batch.Batch) *batch.Batch { return b.Pick(columns) })
}

func mapping(from source, f func(*batch.Batch) *batch.Batch) source {
	return func(ctx context.Context, emit func(exec.Wave) error) error {
		return from(ctx, func(wave exec.Wave) error {
			mapped := make(exec.Wave, 0, len(wave))
			for _, b := range wave {
				if b = f(b); b.Len > 0 {
					mapped = append(mapped, b)
				}
			}
			if len(mapped) == 0 {
				return nil
			}
			return emit(mapped)
		})
	}
}

// openWhole opens rows with all their columns.
func (r *reading) openWhole(v graph.View, relation *catalog.Relation, scan *plan.Scan) (source, error) {
	if relation.Kind == catalog.System {
		return r.openSystem(v, relation, scan.Columns)
	}
	if scan.Search != nil {
		if found, err := r.search(v, relation, scan); err != nil {
			return nil, err
		} else if found != nil {
			return found.Scan, nil
		}
	}
	snapshot, err := r.snapshot(v, relation, scan.Part)
	if err != nil {
		return nil, err
	}
	return snapshot.Scan, nil
}

func (r *reading) snapshot(v graph.View, relation *catalog.Relation, part plan.Part) (*exec.Snapshot, error) {
	flow, err := v.FlowOf(relation)
	if err != nil {
		return nil, err
	}
	snapshot, err := flow.Snapshot(part, r.now)
	if err != nil {
		return nil, err
	}
	if part == plan.Rows {
		return r.asWritten(relation, snapshot)
	}
	r.closers = append(r.closers, snapshot.Close)
	return snapshot, nil
}

// asWritten lays the transaction's writes over committed rows, which end with the reading.
func (r *reading) asWritten(relation *catalog.Relation, snapshot *exec.Snapshot) (_ *exec.Snapshot, err error) {
	if relation.Kind == catalog.Table {
		snapshot = snapshot.As(relation.Layout())
	}
	txn := r.session.txn
	if overlay := txn.Overlay(relation.ID).As(relation); overlay != nil {
		snapshot, err = overlay.Over(snapshot, txn.Statement)
	}
	if err == nil {
		r.closers = append(r.closers, snapshot.Close)
	}
	return snapshot, err
}

// lookup finds rows by key, as the transaction sees them.
func (s *session) lookup(v graph.View, relation *catalog.Relation, keys *batch.Batch, now int64) (*batch.Batch, []int32, error) {
	flow, err := v.FlowOf(relation)
	if err != nil {
		return nil, nil, err
	}
	if overlay := s.txn.Overlay(relation.ID).As(relation); overlay != nil {
		return overlay.Lookup(flow, keys, now)
	}
	rows, places, err := flow.Lookup(keys, now, false)
	if err == nil && len(rows.Columns) != len(relation.Columns) {
		rows = relation.Layout().Fit(rows)
	}
	return rows, places, err
}

func fixed(batches ...*batch.Batch) source {
	return func(_ context.Context, emit func(exec.Wave) error) error {
		if len(batches) == 1 && batches[0].Len > 0 {
			return emit(batches)
		}
		return gather(emit, func(put func(*batch.Batch) error) error {
			for _, b := range batches {
				if err := put(b); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// gather emits, as waves, the batches that produce puts out.
func gather(emit func(exec.Wave) error, produce func(put func(*batch.Batch) error) error) error {
	waves := exec.Gatherer{Emit: emit}
	if err := produce(waves.Add); err != nil {
		return err
	}
	return waves.Flush()
}

func (r *reading) openStream(v graph.View, stream *catalog.Relation, columns []int) source {
	snapshot := v.Stream(stream, r.now)
	blocks, rest, unreadable := r.session.txn.Written(stream.ID)
	r.closers = append(r.closers, snapshot.Close)
	return func(ctx context.Context, emit func(exec.Wave) error) error {
		if unreadable != nil {
			return unreadable
		}
		return gather(emit, func(put func(*batch.Batch) error) error {
			if err := snapshot.Scan(ctx, columns, put); err != nil {
				return err
			}
			return r.scanOwn(snapshot.Reader, blocks, rest, columns, put)
		})
	}
}

// scanOwn reads rows that the transaction has written to a stream.
func (r *reading) scanOwn(reader *journal.Reader, blocks []journal.Block, rest *batch.Batch, columns []int, put func(*batch.Batch) error) error {
	putOwn := func(rows *batch.Batch) error {
		return put(graph.WithCommitTime(rows, columns, batch.Constant(types.TimestampTZ, types.Value{Word: r.now}, rows.Len)))
	}
	for loaded, err := range reader.Blocks(blocks, nil) {
		if err == nil {
			err = putOwn(loaded.Rows)
		}
		if err != nil {
			return err
		}
	}
	if rest == nil {
		return nil
	}
	return putOwn(rest)
}

// run runs the plan. It may be called again.
func (r *reading) run(ctx context.Context, emit func(exec.Wave) error) error {
	if root := r.plan.Root(); scanOf(root) != nil {
		return exec.Guard(func() error { return r.scan(ctx, root, emit) })
	}
	space := r.session.db.Store.Scratch()
	defer space.Drop()
	return exec.Once{
		Env: r.env, Space: space, Workers: r.workers,
		Scan: func(node *plan.Node, emit func(exec.Wave) error) error { return r.scan(ctx, node, emit) },
	}.Run(ctx, r.plan, emit)
}

// each runs the plan and passes each batch to use.
func (r *reading) each(ctx context.Context, use func(*batch.Batch) error) error {
	return r.run(ctx, func(wave exec.Wave) error {
		for _, b := range wave {
			if err := use(b); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *reading) close() {
	for _, close := range r.closers {
		close()
	}
	r.closers = nil
}
