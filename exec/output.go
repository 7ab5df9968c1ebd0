package exec

import (
	"cmp"
	"slices"
	"sync/atomic"

	"ebb/internal/batch"
	"ebb/sql/types"
)

// output builds the batches that one task puts out. To add a row, append to each
// of columns and then call add or takeBack.
type output struct {
	types    []types.Type
	weighted bool
	position int64
	send     func(*batch.Batch) error
	building *batch.Batch
	room     int
	// sent is what has been put out, and like what an earlier task did, or nil.
	sent, like *outputSize
	keepSize   *atomic.Pointer[outputSize]
	// sized says that the batch being built has its room from like.
	sized bool
}

// outputSize is how much a task has put out. The tasks of an operator are much alike, so
// each makes room for as much as the last, in place of growing its batches step by step.
type outputSize struct {
	rows int
	// bytes holds the size of each column's data.
	bytes []int
}

// newSizedOutput is newOutput for the tasks of a large step.
func (s *stage) newSizedOutput(send func(*batch.Batch) error) *output {
	o := s.newOutput(send)
	o.sent, o.like, o.keepSize = &outputSize{bytes: make([]int, len(s.types))}, s.outputSize.Load(), &s.outputSize
	return o
}

// end puts out the last batch of a task.
func (o *output) end() error {
	err := o.flush()
	if o.sent != nil && o.sent.rows > 0 {
		o.keepSize.Store(o.sent)
	}
	return err
}

func (s *stage) newOutput(send func(*batch.Batch) error) *output {
	return &output{types: s.types, weighted: s.node != nil && !s.node.AppendOnly, position: s.step.Position, send: send}
}

// expect says that about this many rows are coming, which saves growing the batch.
func (o *output) expect(rows int) { o.room = min(max(o.room, rows), batch.TargetRows) }

// columns returns the vectors that the next row is appended to.
func (o *output) columns() []batch.Vector {
	if o.building == nil {
		o.startBatch()
	}
	return o.building.Columns
}

func (o *output) startBatch() {
	const slackRows = 16
	rows, like := cmp.Or(o.room, 8), o.like
	if o.sized = like != nil && o.sent.rows < like.rows; o.sized {
		rows = min(like.rows*9/8-o.sent.rows, batch.TargetRows, like.rows*batch.TargetBytes/max(sum(like.bytes), 1)) + slackRows
	}
	o.building = batch.New(o.types, rows)
	for i, t := range o.types {
		if o.sized && like.bytes[i] > 0 {
			o.building.Columns[i].Data = make([]byte, 0, min(like.bytes[i]*rows/like.rows*17/16, 2*batch.TargetBytes))
		} else if !t.IsWord() {
			o.building.Columns[i].Data = make([]byte, 0, 8*o.room)
		}
	}
	if o.weighted {
		o.building.Weights, o.building.Born = make([]int8, 0, rows), make([]int64, 0, rows)
	}
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// columnsFor is columns for this many rows that are appended a column at a time, and
// then counted by changes.
func (o *output) columnsFor(rows int) []batch.Vector {
	if o.building == nil {
		o.building = batch.New(o.types, rows)
	}
	return o.building.Columns
}

// changes counts the rows just appended. An output that only adds needs no weights.
func (o *output) changes(rows int, weights []int8, born []int64) error {
	b := o.building
	if b.Len += rows; o.weighted {
		b.Weights, b.Born = append(b.Weights, weights...), append(b.Born, born...)
	}
	if b.Len >= batch.TargetRows/2 || b.Size() >= batch.TargetBytes/2 {
		return o.flush()
	}
	return nil
}

// add counts the row just appended as added in this step.
func (o *output) add() error { return o.change(+1, o.position) }

// takeBack counts the row just appended as the removal of one added at born.
func (o *output) takeBack(born int64) error { return o.change(-1, born) }

func (o *output) change(weight int8, born int64) error {
	o.columns() // a row of no columns has not asked for them
	if o.weighted {
		o.building.AppendChange(weight, born)
	} else {
		o.building.Len++
	}
	switch rows := o.building.Len; {
	case rows%8 != 0:
	case o.building.Full():
		o.room = rows
		return o.flush()
	case !o.sized && (rows == 64 || rows == 256 || rows == 1024):
		o.reserve(max(o.room, 4*rows))
	}
	return nil
}

// reserve makes room for this many rows like those so far. Left to append, a
// large column would be copied five times over.
func (o *output) reserve(rows int) {
	b := o.building
	rows = min(rows, b.Len*batch.TargetBytes/max(b.Size(), 1)*5/4)
	for c := range b.Columns {
		column := &b.Columns[c]
		column.Words = slices.Grow(column.Words, max(rows-b.Len, 0))
		column.Data = slices.Grow(column.Data, len(column.Data)*max(rows-b.Len, 0)/b.Len)
	}
}

// addBatch puts out a batch that was built in some other way.
func (o *output) addBatch(b *batch.Batch) error {
	if err := o.flush(); err != nil || b.Len == 0 {
		return err
	}
	return o.send(b)
}

func (o *output) flush() error {
	b := o.building
	if b == nil || b.Len == 0 {
		return nil
	}
	if o.building = nil; o.sent != nil {
		o.sent.rows += b.Len
		for c := range o.sent.bytes {
			o.sent.bytes[c] += len(b.Columns[c].Data)
		}
	}
	return o.send(b)
}

// copyRow appends a row of from to columns.
func copyRow(columns []batch.Vector, from *batch.Batch, row int32) {
	for c := range columns {
		switch column := &from.Columns[c]; {
		case column.IsNull(int(row)):
			columns[c].AppendNull()
		case column.Type.IsWord():
			columns[c].AppendWord(column.Words[row])
		default:
			columns[c].AppendBytes(column.Bytes(int(row)))
		}
	}
}

// A wave is handed on once it reaches any of these sizes.
const (
	waveBatches = 1024
	waveRows    = 128 << 10
	waveBytes   = 8 << 20
)

// Gatherer groups batches into waves, which it passes to Emit.
type Gatherer struct {
	Emit        func(Wave) error
	wave        Wave
	rows, bytes int
}

// Add takes the next batch.
func (g *Gatherer) Add(b *batch.Batch) error {
	if b.Len == 0 {
		return nil
	}
	g.wave = append(g.wave, b)
	g.rows += b.Len
	if g.bytes += b.Size(); g.rows >= waveRows || g.bytes >= waveBytes || len(g.wave) >= waveBatches {
		return g.Flush()
	}
	return nil
}

// Flush emits the batches that are still waiting.
func (g *Gatherer) Flush() error {
	wave := g.wave
	if len(wave) == 0 {
		return nil
	}
	g.wave, g.rows, g.bytes = nil, 0, 0
	return g.Emit(wave)
}
