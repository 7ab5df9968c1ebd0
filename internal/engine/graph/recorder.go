package graph

import (
	"cmp"
	"iter"

	"ebb/exec"
	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/journal"
	"ebb/sql/types"
)

// recorder is the tap that keeps changes to tables and views for a backfill to
// catch up on. It stages them like a transaction's rows, so that they need not
// fit in memory; positions go in an extra column. The graph's lock guards it.
type recorder struct {
	journal  *journal.Journal
	owner    catalog.ID
	staging  *journal.Staging
	recorded []recorded
	failed   error
}

type recorded struct {
	event
	columns []types.Type
	block   journal.Block
}

func newRecorder(j *journal.Journal, owner catalog.ID) *recorder {
	return &recorder{journal: j, owner: owner, staging: j.Stage()}
}

func (r *recorder) put(step exec.Step, source exec.Source, wave exec.Wave) {
	for _, b := range wave {
		if r.failed != nil {
			return
		}
		b = exec.WithBorn(b, step.Position)
		next := recorded{event: event{commit: step.Commit, time: step.Now, source: source, position: step.Position}}
		for i := range b.Columns {
			next.columns = append(next.columns, b.Columns[i].Type)
		}
		next.block, r.failed = r.staging.Add(r.owner, journal.Encode(b), true)
		r.recorded = append(r.recorded, next)
	}
}

func (r *recorder) fail(cause error) { r.failed = cmp.Or(r.failed, cause) }

// take returns what has been recorded since the last call.
func (r *recorder) take() ([]recorded, error) {
	taken := r.recorded
	r.recorded = nil
	return taken, r.failed
}

// events reads back what take returned. It needs no lock.
func (r *recorder) events(taken []recorded) iter.Seq2[*event, error] {
	return func(yield func(*event, error) bool) {
		for i := range taken {
			next := &taken[i]
			reader := r.journal.Read(r.owner, batch.Layout{Types: next.columns})
			var failed error
			for loaded, err := range reader.Blocks([]journal.Block{next.block}, nil) {
				if failed = err; err == nil {
					next.rows = exec.TakeBorn(loaded.Rows)
				}
			}
			reader.Close()
			e := next.event
			if next.rows = nil; !yield(&e, failed) || failed != nil {
				return
			}
		}
	}
}

func (r *recorder) close() { r.staging.Release(false) }
