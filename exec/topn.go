package exec

import (
	"encoding/binary"
	"sync"

	"ebb/planner/plan"
	"ebb/state"
)

// topN ends each step by bringing the rows that it shows for each changed
// partition in line with their ranks: it adds those that have entered the wanted
// ranks, takes back those that have left and, only if it is Numbered, replaces
// those whose rank has moved.
//
// A partition of an append-only input keeps only the rows that can still be
// shown, and while they are few they lie in its entry (topn_inline.go). Any other
// partition has them in maps (topn_cuts.go).
//
//	| rows: varint | layout: 1 | what the layout says |
type topN struct {
	partitioned
	op         *plan.TopN
	workspaces sync.Pool
	// mayHaveAges is false once queueAges is known to be empty.
	mayHaveAges bool
}

// The layouts of a partition.
const (
	layoutInline = iota
	layoutMapped
	layoutAging // mapped, and each row is filed in queueAges
)

const (
	mapPeers  = firstOwnMap
	queueAges = queueUnsettled + 1
)

// showing is what the output holds of a row, seen in place. The rank is 0 for a
// row that is not shown, and otherwise 1 unless rows are numbered.
//
//	| rank: 8 | born: 8 |
type showing []byte

const showingBytes = 16

func (s showing) rank() int64 { return int64(binary.LittleEndian.Uint64(s)) }
func (s showing) born() int64 { return int64(binary.LittleEndian.Uint64(s[8:])) }

// ranking is a partition of a topN.
type ranking struct {
	partition
	t      *topN
	layout byte
	// The rows that are shown lie between the two cuts.
	lower, upper cut

	header, offer, group, from, reached []byte
}

func newTopN(s *stage, op *plan.TopN) (_ operator, err error) {
	t := &topN{op: op, mayHaveAges: true}
	t.workspaces.New = func() any { return &ranking{partition: partition{partitioned: &t.partitioned}, t: t} }
	t.partitioned, err = s.newPartitioned(
		partitioned{order: op.Order, newestFirst: op.NewestFirst, headBytes: showingBytes + stampBytes, settle: t.hook((*ranking).settle)},
		s.inputTypes(0),
		keyedSpec{keys: op.Keys, expiry: op.Expiry, closing: op.Closing, maps: mapPeers + 1, timers: 2, retract: t.hook((*ranking).retract)},
	)
	return t, err
}

func (t *topN) hook(work func(*ranking, state.Entry) error) keyHook {
	return func(w *keyedWork, key state.Key, e state.Entry) error {
		r := t.workspaces.Get().(*ranking)
		defer t.workspaces.Put(r)
		r.open(w, key, e)
		return work(r, e)
	}
}

// top returns the last rank that is shown.
func (t *topN) top() int64 { return t.op.Offset + t.op.Limit }

func (t *topN) push(_ int, wave Wave) (err error) {
	if t.op.Limit == 0 {
		return nil
	}
	if t.startsInline() && t.mayCondense() {
		if wave, err = t.mapBatches(wave, condensation(t.shortlist).apply); err != nil {
			return err
		}
	}
	return t.pending.add(t.keyed, wave, func() error { return t.applyPending(nil) })
}

func (t *topN) applyPending(then func(*keyedWork) error) error {
	return t.run(t.pending.take(then), func(w *keyedWork, in *dealt, rows []int32) error {
		r := t.workspaces.Get().(*ranking)
		defer t.workspaces.Put(r)
		r.warmed = warm(in.Columns[len(t.codec.types):], rows)
		apply := r.applyMapped
		if t.startsInline() {
			apply = r.applyInline
		}
		for _, row := range rows {
			e, err := apply(w, in, row)
			if err != nil {
				return err
			}
			if e != nil && !w.hides(in.Batch, row) {
				r.unsettle(w, r.key, e)
			}
		}
		return nil
	})
}

// applyMapped applies a row to its partition's maps. It returns the entry if that has changed.
func (r *ranking) applyMapped(w *keyedWork, in *dealt, row int32) (state.Entry, error) {
	r.read(in.Batch, row)
	e, stamp, err := r.enter(w, in, row)
	if e == nil || err != nil {
		return nil, err
	}
	changed, err := r.change(in, row, stamp)
	if !changed {
		return nil, err
	}
	return r.saveCuts(), err
}

// enter opens the partition of the row that was read, and sees to it that it lies in maps.
func (r *ranking) enter(w *keyedWork, in *dealt, row int32) (e state.Entry, stamp int64, err error) {
	if r.t.aging() {
		return r.enterAging(w, in, row)
	}
	if e, _, err = w.enter(in, row, 0); e == nil || err != nil {
		return nil, 0, err
	}
	if r.open(w, in.keys.At(int(row)), e); r.layout == layoutInline {
		err = r.moveToMaps(e)
		e = r.saveCuts()
	}
	return e, 0, err
}

// open reads a key's value, which is empty or all zeros if the key is fresh.
func (r *ranking) open(w *keyedWork, key state.Key, e state.Entry) {
	r.w, r.key, r.layout = w, key, layoutInline
	value := r.value(e)
	if len(value) == 0 {
		return
	}
	_, n := binary.Uvarint(value)
	if r.layout = value[n]; r.layout != layoutInline {
		r.bind(w, key)
		r.loadCuts(value[n+1:])
	}
	if r.layout == layoutAging && !r.t.aging() {
		r.layout = layoutMapped
	}
}

func (r *ranking) settle(e state.Entry) error {
	if r.layout == layoutInline {
		return r.settleInline(e)
	}
	return r.settleCuts()
}

// retract takes back every row that is shown.
func (r *ranking) retract(e state.Entry) error {
	if r.layout == layoutInline {
		_, cells := r.cells(e)
		return r.takeBackCells(cells)
	}
	return r.retractCuts()
}

func (t *topN) flush() error {
	then := t.settleGroup
	if t.aging() {
		then = nil
	}
	if err := t.applyPending(then); err != nil {
		return err
	}
	if err := t.age(); err != nil {
		return err
	}
	return t.partitioned.flush()
}

// number returns what showing holds for a row of this rank that is shown.
func (t *topN) number(rank int64) int64 {
	if t.op.Numbered {
		return rank
	}
	return 1
}

// show makes the output hold a row with this number, or not at all for 0.
func (r *ranking) show(s showing, encoded []byte, number int64) error {
	if s.rank() == number {
		return nil
	}
	if err := r.takeBack(s, encoded); err != nil {
		return err
	}
	binary.LittleEndian.PutUint64(s, uint64(number))
	binary.LittleEndian.PutUint64(s[8:], uint64(r.step.Position))
	if number == 0 {
		return nil
	}
	r.decode(encoded, number)
	return r.w.out.add()
}

// takeBack takes back a row if it is shown, and leaves s as it is.
func (r *ranking) takeBack(s showing, encoded []byte) error {
	if s.rank() == 0 {
		return nil
	}
	r.decode(encoded, s.rank())
	return r.w.out.takeBack(s.born())
}

func (r *ranking) decode(encoded []byte, number int64) {
	columns := r.w.out.columns()
	r.codec.decode(columns, r.key.Bytes, encoded)
	if r.t.op.Numbered {
		columns[len(columns)-1].AppendWord(number)
	}
}
