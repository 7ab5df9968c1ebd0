package graph

import (
	"cmp"
	"context"
	"slices"

	"ebb/exec"
	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/engine/ledger"
	"ebb/internal/journal"
	"ebb/planner/plan"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// View is the graph between two commits. It is valid during the call that it is
// passed to, which holds up the next commit; the snapshots taken from it are not.
type View struct{ graph *Graph }

// Read calls read on the graph as of the last commit.
func (g *Graph) Read(read func(View) error) error {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.broken != nil {
		return g.broken
	}
	return read(View{g})
}

// Ledger returns the ledger of the last commit.
func (v View) Ledger() *ledger.Ledger { return v.graph.Ledger() }

// Flow returns a table's or a view's flow, for reading.
func (v View) Flow(id catalog.ID) (*exec.Flow, error) {
	n := v.graph.nodes[id]
	if n == nil {
		return nil, ledger.Dropped()
	}
	if n.failed != nil {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s %q has stopped: %v", n.relation.Kind, n.relation.Name, n.failed).
			WithHint("REBUILD it if it is a materialized view, or drop it and create it again.")
	}
	return n.flow, nil
}

// StreamSnapshot is a stream's rows as of one commit. It must be closed.
type StreamSnapshot struct {
	*journal.Reader
	width int
	// trimmed is the time up to which rows are past their retention.
	trimmed int64
}

// Stream returns a stream's rows, less those past their retention at now. The
// stream may be one that is not committed yet, and so has none.
func (v View) Stream(r *catalog.Relation, now int64) *StreamSnapshot {
	s := &StreamSnapshot{Reader: v.graph.Journal.Read(r.ID, r.Layout()), width: len(r.Columns)}
	if l := v.Ledger(); l.Streams[r.ID] != nil {
		s.trimmed = l.Streams[r.ID].TrimmedAt(l.Catalog.Get(r.ID), now)
	}
	return s
}

// Scan puts out the given columns, among which plan.CommitTime may be.
func (s *StreamSnapshot) Scan(ctx context.Context, columns []int, put func(*batch.Batch) error) error {
	wanted := make([]bool, s.width)
	for _, c := range columns {
		if c != plan.CommitTime {
			wanted[c] = true
		}
	}
	merged := batch.Merger{Put: put}
	for loaded, err := range s.Load(s.Pieces(0, s.trimmed), func(journal.Piece) []bool { return wanted }) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		gone, times := 0, batch.Vector{Type: types.TimestampTZ}
		for _, run := range loaded.Runs {
			if run.Time <= s.trimmed {
				gone += run.Rows
			}
			if slices.Contains(columns, plan.CommitTime) {
				times.Words = append(times.Words, slices.Repeat([]int64{run.Time}, run.Rows)...)
			}
		}
		if err := merged.Add(WithCommitTime(loaded.Rows, columns, times).Slice(gone, loaded.Rows.Len)); err != nil {
			return err
		}
	}
	return merged.Flush()
}

// WithCommitTime picks columns of b, with times for plan.CommitTime.
func WithCommitTime(b *batch.Batch, columns []int, times batch.Vector) *batch.Batch {
	picked := make([]batch.Vector, len(columns))
	for i, c := range columns {
		if picked[i] = times; c != plan.CommitTime {
			picked[i] = b.Columns[c]
		}
	}
	return b.WithColumns(picked)
}
