package exec

import (
	"slices"

	"ebb/internal/batch"
	"ebb/planner/plan"
	"ebb/state"
	"ebb/ttl"
)

// join meets each change with the rows that the other input has stored under its
// key, and then stores it or removes its row. Each match adds or takes back a
// pair. The inputs take turns, so in a self-join a pair is found exactly once, by
// the later of its rows.
//
// An outer, semi, anti or mark join also puts out a row on its own, "solo", in a
// form that depends on whether it has a match. The row remembers which form is
// out, and changes it when it gains its first match or loses its last.
//
// A key has a Map for each input, drawn at joinSide, and no entry.
type join struct {
	*stage
	kind  plan.JoinKind
	sides [2]*joinSide
	// pairs says that matches are put out, and not only noted.
	pairs     bool
	condition *pairTest // nil if every two rows with one key match
	table     *state.Keyed
	// held has the right input of a query that runs once, while that is small.
	held *heldSide
}

// The inputs of a join, which also number its maps and queues of timers.
const (
	leftSide = iota
	rightSide
)

func newJoin(s *stage, op *plan.Join) (_ operator, err error) {
	j := &join{stage: s, kind: op.Kind, pairs: op.Kind != plan.Semi && op.Kind != plan.Anti && op.Kind != plan.Mark}
	if j.condition, err = newPairTest(s, op.Condition, slices.Concat(s.node.Inputs[leftSide].Columns, s.node.Inputs[rightSide].Columns)); err != nil {
		return nil, err
	}
	for input := range j.sides {
		if j.sides[input], err = j.newSide(op, input); err != nil {
			return nil, err
		}
	}
	if s.once() && !j.sides[rightSide].solo {
		j.held = &heldSide{}
		return j, nil
	}
	return j, j.open()
}

func (j *join) open() (err error) {
	j.table, err = j.declare(state.Shape{Maps: len(j.sides), Timers: len(j.sides)})
	return err
}

func (j *join) other(side *joinSide) *joinSide { return j.sides[1-side.input] }

// marks reports whether a row's last column says if it has a match.
func (j *join) marks() bool { return j.kind == plan.Mark }

// shows reports whether a solo row is out, given whether it has a match.
func (j *join) shows(matched bool) bool {
	return j.marks() || matched == (j.kind == plan.Semi)
}

func (j *join) push(input int, wave Wave) error {
	if j.held != nil && input == leftSide {
		return j.probeHeld(wave)
	}
	own := j.sides[input]
	h, err := j.dealToStore(input, wave, own.Keys, own.clearWhen, own.Expiry.EventTime != nil)
	if err != nil {
		return err
	}
	if j.held != nil {
		return j.hold(h)
	}
	return j.apply(own, h)
}

// apply carries changes to one input through the stored rows.
func (j *join) apply(own *joinSide, h *hand) error {
	now := j.expiryTimes(j.before)
	own.passingBelow = j.passingBelow(own)
	err := j.inGroups(h.groups, h.rows, now, func(w *joinWork) error {
		visited := 0
		err := w.probe(own, func(p *prober) error {
			return h.visit(w.Group, w.group, func(in *dealt, rows []int32) error {
				visited += len(rows)
				return p.run(in, rows)
			})
		})
		for _, side := range j.sides {
			if policy := side.Expiry.Policy; err == nil && !side.updating && policy.Without&ttl.Incremental == 0 {
				_, err = w.expire(side, visited*policy.StepSize())
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return j.listExpired(h, own.Expiry.Late)
}

func (j *join) flush() error {
	if j.once() {
		return j.putOutUnmatched()
	}
	for _, side := range j.sides {
		if side.dropPassing(); side.updating {
			if _, err := j.sweep(side, j.after, unlimited); err != nil {
				return err
			}
		}
		if err := j.retire(side); err != nil {
			return err
		}
	}
	return nil
}

// joinWork is one locked key group of a join, with the task's output.
type joinWork struct {
	*join
	*state.Group // nil while the right input is held
	group        int
	out          *output
	// now is the time that each input's rows expire by.
	now     [2]int64
	expired int64
	// busy counts the rows handled since the group last breathed.
	busy    int
	payload []byte
}

// inGroups calls work on each of the groups, locked, and emits what it puts out.
func (j *join) inGroups(groups groupSet, rows int, now [2]int64, work func(*joinWork) error) error {
	return j.eachGroup(groups, rows, func(group int, out *output) error {
		return locked(j.table, group, func(g *state.Group) error {
			w := &joinWork{join: j, Group: g, group: group, out: out, now: now}
			err := work(w)
			j.tally.add(tallyExpired, w.expired)
			return err
		})
	})
}

// handled counts rows, and now and then lets state spill and a query be cancelled.
func (w *joinWork) handled(rows int) error {
	if w.busy += rows; w.busy < batch.TargetRows {
		return nil
	}
	w.busy = 0
	if err := w.ctx.Err(); err != nil || w.Group == nil {
		return err
	}
	return w.Breathe()
}
