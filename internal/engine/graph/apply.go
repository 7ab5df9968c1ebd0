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
)

// Commit is a durable record, ready to be applied.
type Commit struct {
	Record *journal.Record
	Ops    []ledger.Op
	// Ledger is the one after the commit.
	Ledger *ledger.Ledger
	// Rows holds the batches of each write, or is nil to have them read back. Nothing
	// keeps them once the commit has been applied.
	Rows [][]*batch.Batch
}

// Report says what a commit left out of a view.
type Report struct {
	// ID is 0 for the query of the reader's own subscription.
	ID   catalog.ID
	Name string
	exec.Report
}

// SumReports leaves one report for each view.
func SumReports(reports []Report) (sums []Report) {
	for _, r := range reports {
		if i := slices.IndexFunc(sums, func(sum Report) bool { return sum.ID == r.ID }); i >= 0 {
			sums[i].Add(r.Report)
		} else {
			sums = append(sums, r)
		}
	}
	return sums
}

// stepGap is the room between positions, besides that for a step's rows. It
// leaves space for the steps that a view takes while catching up.
const stepGap = 1 << 16

// Apply carries the next commit through every table and view. After an error
// nothing more can be applied or read.
func (g *Graph) Apply(c Commit) (reports []Report, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.broken == nil {
		err = exec.Guard(func() (err error) {
			reports, err = g.apply(c)
			return err
		})
		g.broken = cmp.Or(g.broken, err)
	}
	return reports, g.broken
}

func (g *Graph) apply(c Commit) ([]Report, error) {
	before := g.Ledger()
	g.fireDue(c.Record)
	g.setNow(c.Record.Time)
	g.reports = nil
	for _, op := range c.Ops {
		if err := g.applyOp(op, c); err != nil {
			return nil, err
		}
		g.refreshDue()
		g.fireDue(c.Record)
	}

	if len(c.Ops) > 0 {
		g.pruneIndexes(c.Ledger)
	}
	cleared, err := g.applyClears(c)
	if err != nil {
		return nil, err
	}

	var changed []catalog.ID
	rows := 0
	for _, w := range c.Record.Writes {
		changed = append(changed, w.Relation)
		for _, block := range w.Blocks {
			rows += block.Rows
		}
	}
	for id, s := range c.Ledger.Streams {
		if s != before.Streams[id] && s.Watermark != before.Watermark(id) && !slices.Contains(changed, id) {
			changed = append(changed, id)
			g.Journal.Applied(id, journal.Run{Commit: c.Record.Number, Time: c.Record.Time, Watermark: s.Watermark}, nil)
		}
	}

	step := g.nextStep(c.Record.Number, rows)
	step.After, g.kind = c.Ledger.Watermark, writeStep
	reports, err := g.run(step, changed, func() error {
		for i := range c.Record.Writes {
			g.writing = int64(i)
			if err := g.write(c, i); err != nil {
				return err
			}
		}
		return nil
	})
	g.applied.Store(c.Ledger)
	return slices.Concat(g.reports, cleared, reports), err
}

// nextStep returns a step at g.now that moves no watermark.
func (g *Graph) nextStep(commit uint64, rows int) exec.Step {
	watermarks := g.Ledger().Watermark
	step := exec.Step{Now: g.now, Commit: commit, Position: g.position + stepGap, Live: true, Before: watermarks, After: watermarks}
	g.position = step.Position + int64(rows)
	return step
}

// fireDue gives each moment at which something falls due before a commit a step
// of its own, so that results do not depend on when the ticks came.
func (g *Graph) fireDue(r *journal.Record) {
	for due := g.Due(); due <= r.Time; due = g.Due() {
		g.setNow(max(g.now, due))
		g.kind = dueStep
		var changed []catalog.ID
		for _, n := range g.order {
			if n.failed == nil && n.hold == nil && n.flow.NextDue() <= g.now {
				changed = append(changed, n.relation.ID)
			}
		}
		_, _ = g.run(g.nextStep(r.Number, 0), changed, func() error { return nil })
	}
}

// run takes one step in every node that the changed relations reach.
func (g *Graph) run(step exec.Step, changed []catalog.ID, push func() error) (reports []Report, err error) {
	var nodes []*node
	for _, id := range changed {
		if nodes = append(slices.Clip(nodes), g.reached(id)...); len(changed) > 1 {
			slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.rank, b.rank) })
			nodes = slices.Compact(nodes)
		}
	}
	g.step, g.writing = step, lastOrder
	nodes, g.kind = g.noteMissed(nodes, changed), otherStep
	for _, n := range nodes {
		n.flow.Begin(context.Background(), step, g.observed(exec.Source{Relation: n.relation.ID}))
	}
	if err := push(); err != nil {
		return nil, err
	}
	g.writing = lastOrder
	for _, n := range nodes {
		g.call(n, func() error {
			report, err := n.flow.End()
			if report != (exec.Report{}) && n.relation.ID < subscriptionIDs && n.relation.Replaces == 0 {
				reports = append(reports, Report{n.relation.ID, n.relation.Name, report})
			}
			return err
		})
	}
	g.refreshDue()
	return reports, nil
}

func (g *Graph) observed(source exec.Source) bool {
	return len(g.consumers[source])+len(g.taps[source]) > 0
}

// call runs part of a node's step, unless the node has stopped.
func (g *Graph) call(n *node, work func() error) {
	if n.failed == nil {
		g.check(n, exec.Guard(work))
	}
}

// route passes changes to all that follow them. A failure stays with the reader.
func (g *Graph) route(source exec.Source, wave exec.Wave) {
	isStream := g.nodes[source.Relation] == nil
	for _, n := range g.consumers[source] {
		if n.streamsOnly = n.streamsOnly && isStream; n.hold == nil {
			g.call(n, func() error { return n.flow.Push(source, wave) })
		} else if !isStream {
			g.missedRows += int64(wave.Rows())
			at := exec.Mark{Position: g.step.Position, Now: g.step.Now, Order: g.writing}
			g.call(n, func() error { return n.hold.backlog.Add(source, wave, at) })
		}
	}
	if len(g.taps[source]) == 0 {
		return
	}
	kept := make(exec.Wave, len(wave))
	for i, b := range wave {
		kept[i] = b.Detached()
	}
	for _, t := range g.taps[source] {
		t.put(g.step, source, kept)
	}
}

func (g *Graph) write(c Commit, i int) error {
	w := &c.Record.Writes[i]
	target, source := c.Ledger.Catalog.Get(w.Relation), exec.Source{Relation: w.Relation}
	waves := exec.Gatherer{Emit: func(wave exec.Wave) error {
		if n := g.nodes[w.Relation]; n != nil {
			g.call(n, func() error { return n.flow.Push(source, wave) })
		} else {
			g.route(source, wave)
		}
		return nil
	}}
	if target.Kind == catalog.Stream {
		g.Journal.Applied(w.Relation, journal.Run{
			Commit: c.Record.Number, Time: c.Record.Time, Order: i,
			Watermark: c.Ledger.Watermark(w.Relation), Behind: w.Lowest < g.Ledger().Watermark(w.Relation),
		}, w.Blocks)
		if !g.observed(source) {
			return nil
		}
	}
	if c.Rows != nil {
		for _, b := range c.Rows[i] {
			if len(b.Columns) != len(target.Columns) {
				b = target.Layout().Fit(b)
			}
			_ = waves.Add(b)
		}
		return waves.Flush()
	}
	reader := g.Journal.Read(w.Relation, target.Layout())
	defer reader.Close()
	var wanted []bool
	if target.Kind == catalog.Stream && slices.ContainsFunc(w.Blocks, func(b journal.Block) bool { return b.InlineBytes() == 0 }) {
		wanted = g.columnsRead(target)
	}
	for loaded, err := range reader.Blocks(w.Blocks, wanted) {
		if err != nil {
			return err
		}
		_ = waves.Add(loaded.Rows)
	}
	return waves.Flush()
}

// columnsRead marks those of a stream that its followers need, or is nil for all.
func (g *Graph) columnsRead(stream *catalog.Relation) []bool {
	source := exec.Source{Relation: stream.ID}
	if len(g.taps[source]) > 0 {
		return nil
	}
	var scans []*plan.Scan
	for _, n := range g.consumers[source] {
		scans = append(scans, n.flow.Scans()[source]...)
	}
	return newStreamInput(stream, scans).ifLate
}

func (g *Graph) applyOp(op ledger.Op, c Commit) error {
	switch {
	case op.Create != nil && HasFlow(op.Create) && g.nodes[op.Create.ID] == nil:
		return g.rebuild(op.Create, c, nil)
	case op.Create != nil && HasFlow(op.Create):
		g.noteCreated(g.nodes[op.Create.ID])
	case op.Replace != nil:
		return g.applyReplace(op.Replace, c)
	case op.Alter != nil && op.Alter.Kind == catalog.Table && len(op.Alter.Columns) > len(g.nodes[op.Alter.ID].relation.Columns):
		g.reopen(g.nodes[op.Alter.ID], op.Alter)
		g.rewire()
	case op.Alter != nil && HasFlow(op.Alter):
		n := g.nodes[op.Alter.ID]
		n.relation = op.Alter
		g.call(n, func() error {
			return n.flow.Alter(context.Background(), n.stepAt(g.nextStep(c.Record.Number, 0)), op.Alter)
		})
		// What a shorter TTL has put behind the watermark is never due by the clock.
		_, _ = g.run(g.nextStep(c.Record.Number, 0), []catalog.ID{op.Alter.ID}, func() error { return nil })
	case op.Pause != nil:
		g.applyPause(op.Pause, c)
	case op.CatchUp != 0:
		g.catchUp(op.CatchUp, c)
	case op.Progress != nil:
		return g.applyProgress(op.Progress, c)
	case op.Drop != 0:
		g.dropSourceErrors(op.Drop)
		g.remove(op.Drop)
	}
	return nil
}
