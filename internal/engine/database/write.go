package database

import (
	"encoding/hex"
	"math"
	"slices"

	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/engine/ledger"
	"ebb/internal/journal"
	"ebb/sql/types"
)

// Prepared is a batch of writes, ready for Txn.Write.
type Prepared struct {
	target *catalog.Relation
	rows   *batch.Batch
	bytes  int64
	// encoded is left out for a few rows, which are first gathered with others.
	encoded *journal.Encoded
	lowest  int64
	marks   []journal.Mark
	// FutureRows counts those dated too far ahead to move the watermark.
	FutureRows int64
}

// Smaller batches are gathered, so that a transaction of many one-row statements
// is stored, and flows, much as one large statement would.
const (
	gatherRows  = 256
	gatherBytes = 32 << 10
)

// Prepare does the part of a write that can run on any goroutine. rows has all
// the target's columns, and no NULL event time.
func Prepare(target *catalog.Relation, rows *batch.Batch, now int64) *Prepared {
	p := &Prepared{target: target, rows: rows, bytes: int64(rows.Size()), lowest: math.MaxInt64}
	if rows.Len >= gatherRows || p.bytes >= gatherBytes {
		p.encoded = new(journal.Encode(rows))
	}
	if target.EventTime != nil {
		p.markEventTime(now)
	} else if last := len(target.Columns) - 1; last >= 0 && target.Columns[last].Hidden {
		p.marks = []journal.Mark{{Highest: slices.Max(rows.Columns[last].Words)}}
	}
	return p
}

// markEventTime finds how far each writer's rows move the watermark. None moves
// it past the clock, and one that is beyond max_future does not move it at all.
func (p *Prepared) markEventTime(now int64) {
	r := p.target
	times := p.rows.Columns[r.EventTime.Column].Words
	clock, limit := ledger.EventClock(r, now), int64(math.MaxInt64)
	if r.Options.MaxFutureMicros != 0 {
		limit = ledger.EventClock(r, now+r.Options.MaxFutureMicros)
	}
	highest := int64(math.MinInt64)
	for _, time := range times {
		if p.lowest = min(p.lowest, time); time > limit {
			p.FutureRows++
		} else {
			highest = max(highest, time)
		}
	}
	if r.Options.WatermarkBy == "" {
		if p.FutureRows < int64(len(times)) {
			p.marks = []journal.Mark{{Highest: min(highest, clock)}}
		}
		return
	}
	writers := &p.rows.Columns[slices.IndexFunc(r.Columns, func(c catalog.Column) bool { return c.Name == r.Options.WatermarkBy })]
	places := map[string]int{}
	var key []byte
	for row, time := range times {
		if time > limit {
			continue
		}
		key = types.AppendKey(key[:0], writers.Type, writers.Value(row))
		place, seen := places[string(key)]
		if !seen {
			place, places[string(key)] = len(p.marks), len(p.marks)
			p.marks = append(p.marks, journal.Mark{Writer: hex.EncodeToString(key), Highest: math.MinInt64})
		}
		p.marks[place].Highest = max(p.marks[place].Highest, min(time, clock))
	}
}

// Write adds rows to the transaction. For a table, it does not check them.
func (t *Txn) Write(p *Prepared) error {
	if err := t.db.admitWrite(p.bytes); err != nil {
		return err
	}
	sameTarget := len(t.writes) > 0 && t.writes[len(t.writes)-1].Relation == p.target.ID
	if t.guard.note(p.target) || !sameTarget || p.encoded != nil {
		if err := t.stageGathered(); err != nil {
			return err
		}
	}
	if !sameTarget {
		t.writes, t.rows = append(t.writes, journal.Write{Relation: p.target.ID, Lowest: math.MaxInt64}), append(t.rows, nil)
	}
	w := &t.writes[len(t.writes)-1]
	w.Lowest = min(w.Lowest, p.lowest)
	for _, mark := range p.marks {
		if i := slices.IndexFunc(w.Marks, func(m journal.Mark) bool { return m.Writer == mark.Writer }); i >= 0 {
			w.Marks[i].Highest = max(w.Marks[i].Highest, mark.Highest)
		} else if w.Marks = append(w.Marks, mark); len(w.Marks) > ledger.MaxWriters {
			return ledger.TooManyWriters(p.target)
		}
	}
	if p.encoded != nil {
		return t.stage(p.rows, p.bytes, *p.encoded)
	}
	if t.gathered == nil {
		t.gathered = batch.New(p.target.Types(), p.rows.Len)
	}
	if t.gathered.AppendBatch(p.rows); t.gathered.Full() {
		return t.stageGathered()
	}
	return nil
}

// Unwrite leaves the rows that have been written to a relation out of the commit.
func (t *Txn) Unwrite(relation catalog.ID) error {
	err := t.stageGathered()
	// A savepoint may share the old lists.
	writes, rows := t.writes, t.rows
	t.writes, t.rows = nil, nil
	for i, w := range writes {
		if w.Marks = slices.Clone(w.Marks); w.Relation != relation {
			t.writes, t.rows = append(t.writes, w), append(t.rows, rows[i])
		}
	}
	return err
}

func (t *Txn) stageGathered() error {
	rows := t.gathered
	if t.gathered = nil; rows == nil {
		return nil
	}
	return t.stage(rows, int64(rows.Size()), journal.Encode(rows))
}

// stage adds a block to the last write. It also keeps the rows decoded, to save
// reading them back at COMMIT, while all transactions together keep no more than
// a share of the memory budget.
func (t *Txn) stage(rows *batch.Batch, bytes int64, encoded journal.Encoded) error {
	const batchBytes = 512
	if t.staging == nil {
		t.staging = t.db.Journal.Stage()
	}
	last := len(t.writes) - 1
	block, err := t.staging.Add(t.writes[last].Relation, encoded, t.uncached)
	if t.writes[last].Blocks = append(t.writes[last].Blocks, block); err != nil || t.uncached {
		return err
	}
	t.rows[last], t.cachedBytes = append(t.rows[last], rows), t.cachedBytes+bytes+batchBytes
	if t.db.cachedBytes.Add(bytes+batchBytes) > t.db.MemoryBytes/16 {
		t.uncache()
	}
	return nil
}

func (t *Txn) uncache() {
	t.db.cachedBytes.Add(-t.cachedBytes)
	t.cachedBytes, t.uncached = 0, true
	clear(t.rows)
	for _, recycle := range t.recycle {
		recycle()
	}
	t.recycle = nil
}

// Recycle calls release once the transaction is done with the rows written so far.
func (t *Txn) Recycle(release func()) {
	if t.uncached {
		release()
	} else {
		t.recycle = append(t.recycle, release)
	}
}

// SyncEarly does now what syncing it can of COMMIT's. Writers that commit in turn
// then wait for their disk writes side by side.
func (t *Txn) SyncEarly() error {
	if t.staging == nil {
		return nil
	}
	t.unsynced = t.staging.Sync()
	return t.unsynced
}

// Written returns the rows that the transaction has written to a stream so far:
// those in blocks, and then the rest, which may be nil.
func (t *Txn) Written(stream catalog.ID) (blocks []journal.Block, rest *batch.Batch, err error) {
	for i, w := range t.writes {
		if w.Relation != stream {
			continue
		}
		if blocks = append(blocks, w.Blocks...); i == len(t.writes)-1 && t.gathered != nil {
			rest = t.gathered.Slice(0, t.gathered.Len)
		}
	}
	if len(blocks) > 0 {
		err = t.staging.Flush()
	}
	return blocks, rest, err
}

// RowIDs returns n new ids for the rows of a table that has no primary key.
func (db *Database) RowIDs(n int) batch.Vector {
	ids, first := batch.NewVector(types.Int8, n), db.lastRowID.Add(int64(n))-int64(n)+1
	for i := range n {
		ids.AppendWord(first + int64(i))
	}
	return ids
}
