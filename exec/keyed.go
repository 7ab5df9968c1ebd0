package exec

import (
	"encoding/binary"
	"errors"

	"ebb/internal/batch"
	"ebb/internal/expr"
	"ebb/planner/plan"
	"ebb/sql/types"
	"ebb/state"
	"ebb/ttl"
)

// keyedSpec declares the state that an operator keeps per key of one input.
type keyedSpec struct {
	input   int
	keys    []int
	expiry  plan.Expiry
	closing *plan.Closing
	// maps and timers count the sorted maps of each key and the operator's own
	// queues of timers, which are numbered from firstOwnQueue.
	maps, timers int
	// retract takes back every row that the operator has put out for a key, which
	// is about to be forgotten. It is nil if the rows stay, and then expired
	// entries need not go at once.
	retract keyHook
	// reveal adds every row of a key that closing.Emit has hidden until now.
	reveal keyHook
	// describe returns a key's value for ebb_state, as a row of these columns.
	describe  func(columns []batch.Vector, key, value []byte) error
	described []types.Column
}

// keyHook may read a key's entry and maps, and puts rows out to w.out.
type keyHook func(w *keyedWork, key state.Key, e state.Entry) error

// keyed is an operator's state per key, with all that TTL and closing windows do
// to it. The operator sends each row through enter, and calls flush.
//
// An entry's value is | since: 8 | the operator's bytes |, where since is the
// position at which the key last started over. An append-only input needs none.
type keyed struct {
	*stage
	keyedSpec
	table     *state.Keyed
	sinceSize int
	clearWhen *expr.Program
	keyTypes  []types.Type
	// kept holds the last rows of expired keys, under ttl_on_expiry = 'keep'.
	kept    *state.Keyed
	anyKept bool
}

// The queues of timers that a keyed uses itself.
const (
	queueEmit = iota
	queueFree
	firstOwnQueue
)

func (s *stage) newKeyed(spec keyedSpec) (k *keyed, err error) {
	k = &keyed{stage: s, keyedSpec: spec}
	input := s.node.Inputs[spec.input]
	if !input.AppendOnly {
		k.sinceSize = 8
	}
	for _, c := range spec.keys {
		k.keyTypes = append(k.keyTypes, input.Columns[c].Type)
	}
	if k.table, err = s.openTable(state.Shape{Maps: spec.maps, Timers: firstOwnQueue + spec.timers, Policy: spec.expiry.Policy}); err != nil {
		return nil, err
	}
	if !s.once() {
		if k.kept, err = s.openTable(state.Shape{}); err != nil {
			return nil, err
		}
		k.anyKept = k.kept.Counts().Entries > 0
	}
	s.keyed = append(s.keyed, k)
	return k, k.setExpiry(spec.expiry)
}

func (k *keyed) setExpiry(expiry plan.Expiry) (err error) {
	k.expiry, k.clearWhen = expiry, nil
	k.anyKept = k.anyKept || expiry.Policy.KeepResults && k.retract != nil && !k.once()
	if expiry.ClearWhen != nil {
		k.clearWhen, err = expr.Compile(expiry.ClearWhen)
	}
	return errors.Join(err, k.table.SetPolicy(expiry.Policy))
}

// value returns the operator's part of an entry's value.
func (k *keyed) value(e state.Entry) []byte { return e.Value()[k.sinceSize:] }

// deal readies a wave for run. It rejects the rows that cannot be stored.
func (k *keyed) deal(wave Wave) (*hand, error) {
	return k.dealToStore(k.input, wave, k.keys, k.clearWhen, k.expiry.EventTime != nil)
}

// keyedWork is one locked key group of a keyed, with the task's output.
type keyedWork struct {
	*keyed
	*state.Group
	group int
	out   *output
	// now is the time that entries expire by: the clock or the watermark.
	now int64
	// shownUpTo is keyed.lastShown.
	shownUpTo int64
	// beforeForget, if set, is called before a key is forgotten amid a run of
	// rows, for an operator that puts off work on the entries it has entered.
	beforeForget func() error
	expired      int64
}

// inGroups calls work on each of the groups, locked, and emits what it puts out.
func (k *keyed) inGroups(groups groupSet, rows int, work func(*keyedWork) error) error {
	now, shownUpTo := k.expiryNow(k.before), k.lastShown()
	return k.eachGroup(groups, rows, func(group int, out *output) error {
		return locked(k.table, group, func(g *state.Group) error {
			w := &keyedWork{keyed: k, Group: g, group: group, out: out, now: now, shownUpTo: shownUpTo}
			err := work(w)
			k.tally.add(tallyExpired, w.expired)
			return err
		})
	})
}

// run calls work on each run of rows of one key group, in order within the group.
func (k *keyed) run(h *hand, work func(w *keyedWork, in *dealt, rows []int32) error) error {
	err := k.inGroups(h.groups, h.rows, func(w *keyedWork) error {
		visited := 0
		err := h.visit(w.Group, w.group, func(in *dealt, rows []int32) error {
			visited += len(rows)
			return work(w, in, rows)
		})
		if err == nil && h.then != nil {
			err = h.then(w)
		}
		if err != nil || k.retract != nil || k.expiry.Policy.Without&ttl.Incremental != 0 {
			return err
		}
		_, err = w.expire(visited * k.expiry.Policy.StepSize())
		return err
	})
	if err != nil {
		return err
	}
	return k.listExpired(h, k.expiry.Late)
}

func marked(marks []bool) (rows []int32) {
	for row, mark := range marks {
		if mark {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// enter returns the entry that a row writes to, with its stamp renewed. If the
// key is new or starts over, the entry is fresh and has size zero bytes.
//
// It returns nil for a row that must not be counted: one that clears its key,
// is expired on arrival, or takes back a row that the key has forgotten.
func (w *keyedWork) enter(in *dealt, row int32, size int) (e state.Entry, fresh bool, err error) {
	key := in.keys.At(int(row))
	if w.plainRows(in) {
		if e, fresh = w.Upsert(key, w.sinceSize+size); !fresh && !w.Expired(e, w.now) {
			w.Touch(e, false, w.now)
			return e, false, nil
		} else if fresh {
			return e, true, w.start(in, row, e, w.now)
		}
	}
	e, stamp, counts, err := w.admit(in, row)
	switch {
	case !counts || err != nil:
		return nil, false, err
	case e != nil:
		e = w.Edit(key)
		w.Touch(e, false, stamp)
		return e, false, nil
	}
	e, _ = w.Upsert(key, w.sinceSize+size)
	return e, true, w.start(in, row, e, stamp)
}

// enterToRead is enter for an operator to which only a key's first row is a
// write. An entry that is not fresh may only be read.
func (w *keyedWork) enterToRead(in *dealt, row int32, size int) (e state.Entry, fresh bool, err error) {
	e, stamp, counts, err := w.admit(in, row)
	switch key := in.keys.At(int(row)); {
	case !counts || err != nil:
		return nil, false, err
	case e != nil:
		w.TouchRead(key, e, stamp)
		return e, false, nil
	default:
		e, _ = w.Upsert(key, w.sinceSize+size)
		return e, true, w.start(in, row, e, stamp)
	}
}

// plainRows reports whether every row of in is sure to count.
func (w *keyedWork) plainRows(in *dealt) bool {
	return in.Weights == nil && in.clears == nil && in.late == nil
}

// admit forgets a row's key if it has expired or the row clears it, and returns
// its live entry, if any, the row's stamp, and whether the row counts.
func (w *keyedWork) admit(in *dealt, row int32) (e state.Entry, stamp int64, counts bool, err error) {
	key, added := in.keys.At(int(row)), in.Weight(int(row)) > 0
	stamp, now := w.rowTimes(in, row)
	clears := in.clears != nil && in.clears[row] != 0
	if e = w.Get(key); e != nil && (w.Expired(e, now) || clears && added) {
		e, err = nil, w.forgetNow(key, !clears)
	}
	switch {
	case clears && added:
		return nil, 0, false, errors.Join(err, w.replaceKept(key))
	case !added:
		return e, stamp, e != nil && !clears && in.Born[row] >= int64(binary.LittleEndian.Uint64(e.Value())), err
	case e == nil && in.late != nil && w.expiry.Policy.Due(stamp) <= now:
		in.late[row] = true
		return nil, 0, false, err
	}
	return e, stamp, true, err
}

// rowTimes returns the stamp that a row gives, and the time at which it sees its key.
func (w *keyedWork) rowTimes(in *dealt, row int32) (stamp, now int64) {
	return w.timesBy(w.expiry.EventTime, w.now, in, row)
}

// timesBy is rowTimes for an input with this clock, or none, that stands at now.
func (r *runtime) timesBy(clock *plan.Clock, now int64, in *dealt, row int32) (stamp, seen int64) {
	if clock == nil || in.Columns[clock.Column].IsNull(int(row)) {
		return now, now
	}
	stamp = in.Columns[clock.Column].Words[row]
	return stamp, max(now, min(stamp, r.step.Now))
}

// start sets up the entry that a row has just created.
func (w *keyedWork) start(in *dealt, row int32, e state.Entry, stamp int64) error {
	w.Touch(e, true, stamp)
	if w.sinceSize > 0 {
		since := w.step.Position
		if in.Born != nil {
			since = in.Born[row]
		}
		binary.LittleEndian.PutUint64(e.Value(), uint64(since))
	}
	if w.closing != nil {
		w.fileClosing(in, row)
	}
	if w.anyKept {
		return w.replaceKept(in.keys.At(int(row)))
	}
	return nil
}

// resize changes the size of the operator's part of a key's value.
func (w *keyedWork) resize(key state.Key, size int) state.Entry {
	e, _ := w.Resize(key, w.sinceSize+size)
	return e
}

// flush forgets what has expired and closes what the watermark has passed. The
// operator calls it after emitting what it has held back.
func (k *keyed) flush() error {
	if k.once() {
		return nil
	}
	if k.retract != nil {
		if _, err := k.sweep(k.expiryNow(k.after), unlimited); err != nil {
			return err
		}
	}
	return k.close()
}
