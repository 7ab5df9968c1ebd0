package exec

import (
	"ebb/internal/batch"
	"ebb/planner/plan"
	"ebb/window"
	"slices"
	"sync/atomic"
)

// windows repeats each change for each window of its row that is still open, and
// appends the window's bounds. Changes keep their order. It stores nothing.
type windows struct {
	*stage
	flushNothing
	op       *plan.Window
	assigner window.Assigner
	// withBounds returns the rows of b with these bounds.
	withBounds func(b *batch.Batch, starts, ends []int64) *batch.Batch
	// latest holds the bounds of the last batch whose rows had one window, for the next to share.
	latest atomic.Pointer[evenBounds]
}

// evenBounds is columns of bounds that are the same in each row.
type evenBounds struct {
	window.Span
	starts, ends []int64
}

func newWindows(s *stage, op *plan.Window) (operator, error) {
	w := &windows{stage: s, op: op, assigner: op.Spec.In(s.env.Zone)}
	w.withBounds = func(b *batch.Batch, starts, ends []int64) *batch.Batch {
		t := s.types[len(b.Columns):]
		return b.WithColumns(append(slices.Clip(b.Columns), batch.Vector{Type: t[0], Words: starts}, batch.Vector{Type: t[1], Words: ends}))
	}
	return w, op.Spec.Validate()
}

// newSpread returns what repeats an aggregate's input for the windows of each slice.
func newSpread(s *stage, spread *plan.Spread) *windows {
	op := &plan.Window{Time: slices.Concat(spread.Starts, spread.Ends)[0], Spec: spread.Spec, Open: spread.Open}
	w := &windows{stage: s, op: op, assigner: op.Spec.In(s.env.Zone)}
	w.withBounds = func(b *batch.Batch, starts, ends []int64) *batch.Batch {
		b = b.WithColumns(slices.Clone(b.Columns))
		for _, column := range spread.Starts {
			b.Columns[column].Words = starts
		}
		for _, column := range spread.Ends {
			b.Columns[column].Words = ends
		}
		return b
	}
	return w
}

func (w *windows) push(_ int, wave Wave) error { return w.repeat(wave, w.emit) }

func (w *windows) repeat(wave Wave, emit func(Wave) error) error {
	closed := window.NoWatermark
	if w.op.Open != nil {
		closed = w.before(w.op.Open)
	}
	late := make([][]int32, len(wave))
	waves, work := Gatherer{Emit: emit}, wave.Rows()
	if w.oneEach() {
		work /= 16 // most batches lie in one window, which takes next to none
	}
	err := w.produce(upTo(len(wave)), work, w.newOutput, waves.Add, func(i int, out *output) (err error) {
		late[i], err = w.assign(wave[i], closed, out)
		return err
	})
	for i := 0; i < len(wave) && err == nil; i++ {
		err = w.listLate(wave[i], late[i], w.op.Late)
	}
	if err != nil {
		return err
	}
	return waves.Flush()
}

// oneEach reports whether no row is repeated.
func (w *windows) oneEach() bool { return w.op.Spec.Kind == window.Tumble || w.op.Sliced }

// openOf returns, in place of a time's windows, those that its rows are put out in.
func (w *windows) openOf(all []window.Span, alike window.Span, closed int64) []window.Span {
	for len(all) > 0 && all[0].End <= closed {
		all = all[1:]
	}
	if w.op.Sliced && len(all) > 0 {
		return append(all[:0], window.Span{Start: alike.Start, End: alike.Start})
	}
	return all
}

// assignWhole returns b with its bounds if all its rows have the same one window, or else nil.
func (w *windows) assignWhole(b *batch.Batch, closed int64) *batch.Batch {
	times := &b.Columns[w.op.Time]
	if !w.oneEach() || times.Nulls != nil || b.Len < minCondensedRows {
		return nil
	}
	all, alike, failure := w.assigner.AppendWindows(nil, times.Words[0])
	open := w.openOf(all, alike, closed)
	if failure != nil || len(open) != 1 || !holdsAll(alike, times.Words) {
		return nil
	}
	bounds := w.latest.Load()
	if bounds == nil || bounds.Span != open[0] || len(bounds.starts) < b.Len {
		bounds = &evenBounds{open[0], slices.Repeat([]int64{open[0].Start}, b.Len*9/8), slices.Repeat([]int64{open[0].End}, b.Len*9/8)}
		w.latest.Store(bounds)
	}
	return w.withBounds(b, bounds.starts[:b.Len:b.Len], bounds.ends[:b.Len:b.Len])
}

func holdsAll(span window.Span, times []int64) bool {
	for _, time := range times {
		if !span.Holds(time) {
			return false
		}
	}
	return true
}

// assign puts out the rows of b in their windows that end after closed.
func (w *windows) assign(b *batch.Batch, closed int64, out *output) (late []int32, err error) {
	if whole := w.assignWhole(b, closed); whole != nil {
		return nil, out.addBatch(whole)
	}
	times, built := &b.Columns[w.op.Time], windowedRows{windows: w, from: b, out: out}
	// Neighbours mostly have the same windows, which are looked for only once.
	var all, open []window.Span
	var alike window.Span
	for row, time := range times.Words {
		if times.IsNull(row) {
			continue
		}
		if !alike.Holds(time) {
			var failure error
			if all, alike, failure = w.assigner.AppendWindows(all[:0], time); failure != nil {
				if err := w.reject(b, row, w.node.Inputs[0].Columns, failure); err != nil {
					return nil, err
				}
				continue
			}
			open = w.openOf(all, alike, closed)
		}
		if len(open) == 0 && len(all) > 0 {
			late = append(late, int32(row))
		}
		for _, span := range open {
			if len(built.rows) == cap(built.rows) {
				if err := built.makeRoom(len(open) * (b.Len - row)); err != nil {
					return nil, err
				}
			}
			built.rows, built.starts, built.ends = append(built.rows, int32(row)), append(built.starts, span.Start), append(built.ends, span.End)
		}
	}
	return late, built.makeRoom(0)
}

// windowedRows is the next batch that one input batch yields.
type windowedRows struct {
	*windows
	from         *batch.Batch
	out          *output
	rows         []int32
	starts, ends []int64
}

// makeRoom puts out what has been built, and readies for up to this many rows more.
func (r *windowedRows) makeRoom(expected int) error {
	b, rows, starts, ends := r.from, r.rows, r.starts, r.ends
	room := min(expected, max(b.Len, batch.TargetRows))
	r.rows, r.starts, r.ends = make([]int32, 0, room), make([]int64, 0, room), make([]int64, 0, room)
	if len(rows) == 0 {
		return nil
	}
	if r.oneEach() {
		b = b.Keep(rows)
	} else {
		b = b.Take(rows)
	}
	return r.out.addBatch(r.withBounds(b, starts, ends))
}

// dropLate passes each change whose time has reached the watermark, in order.
type dropLate struct {
	*stage
	flushNothing
	op *plan.DropLate
}

func (d dropLate) push(_ int, wave Wave) error {
	watermark, passed := d.before(d.op.Watermark), slices.Clone(wave)
	for i, b := range wave {
		times := &b.Columns[d.op.Column]
		if slices.Min(times.Words) >= watermark {
			continue
		}
		var timely, late []int32
		for row, time := range times.Words {
			if time >= watermark || times.IsNull(row) {
				timely = append(timely, int32(row))
			} else {
				late = append(late, int32(row))
			}
		}
		if err := d.listLate(b, late, d.op.Late); err != nil {
			return err
		}
		passed[i] = b.Keep(timely)
	}
	return d.emit(withoutEmpty(passed))
}
