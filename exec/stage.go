package exec

import (
	"context"
	"sync/atomic"

	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/expr"
	"ebb/planner/plan"
	"ebb/sql/types"
	"ebb/state"
	"ebb/window"
)

// Wave is batches, none of them empty, in order. Like them it never changes.
type Wave []*batch.Batch

// Rows returns the number of rows in the wave.
func (w Wave) Rows() int {
	rows := 0
	for _, b := range w {
		rows += b.Len
	}
	return rows
}

// Step is one move of a Flow: a commit, or a moment at which something is due.
type Step struct {
	// Now never falls, except while a new view replays a stream's past.
	Now int64
	// Commit is the commit that the step is, or leads up to.
	Commit uint64
	// Position rises with each step, and leaves room to number the step's rows.
	Position int64
	// First marks the step that a new Flow starts with, which carries no rows.
	First bool
	// Live is false while a new view catches up beside the running ones, whose
	// state it may then read but not touch.
	Live bool
	// Before gives each stream's watermark while the step's rows arrive, and
	// After from when the step ends.
	Before, After func(stream catalog.ID) int64
}

// An operator turns changes to its inputs into changes to its output, which it
// passes to its stage's emit.
type operator interface {
	// push takes changes to one input. They are judged by stage.before.
	push(input int, wave Wave) error
	// flush ends a step, after every input has ended it. It emits what was held
	// back and acts on what is due by the step's time and by stage.after. A query
	// that runs once has one step, after which every watermark is final, and
	// gives a join all of its right input before any of its left.
	flush() error
}

// A timed operator has work to do when the clock reaches a time, besides the
// expiry of its keyed state.
type timed interface {
	// nextDue returns that time, or ttl.Never. It is after the last step's.
	nextDue() int64
}

// A holder is an operator whose entries are its output rows, one for one, with
// the key's columns first. A view that ends in one stores nothing more.
type holder interface {
	// held returns the entries, or nil if they do not hold every row. decode is
	// given a key and keyed.value, and appends that entry's row, if it has one.
	held() (entries *keyed, decode func(columns []batch.Vector, key, value []byte) (found bool))
}

// runtime is what the stages of one running plan share.
type runtime struct {
	ctx     context.Context
	env     *expr.Env
	step    Step
	space   *state.Space
	workers int
	// leftOut is the key groups that a sweep is not to look at.
	leftOut groupSet
	// rejects is nil in a query that runs once, which a bad row fails.
	rejects *rejects
	// relation finds the rows that a look-up join reads. A query that runs once
	// has none.
	relation func(catalog.ID) *Flow
}

// once reports whether the plan runs once rather than continuously.
func (r *runtime) once() bool { return r.rejects == nil }

// before returns a watermark as it stands while the step's rows arrive.
func (r *runtime) before(w *window.Watermark) int64 { return w.Value(r.step.Before) }

// after returns a watermark as it stands once the step ends.
func (r *runtime) after(w *window.Watermark) int64 { return w.Value(r.step.After) }

// stage is an operator's place in a running plan. Each operator embeds its own.
type stage struct {
	*runtime
	node *plan.Node
	// number is the node's place in the plan, which names its state.
	number    int
	types     []types.Type // of the output
	operator  operator
	consumers []func(Wave) error
	// muted says that nothing needs this step's output, which a holder may skip.
	muted bool
	// emitted counts the changes passed on since the plan was opened.
	emitted    int64
	outputSize atomic.Pointer[outputSize]

	tables int // how many the operator has declared
	keyed  []*keyed
	// plain holds the declared tables that are not a keyed's own.
	plain []*state.Keyed
	tally tally
}

// inputTypes returns the types of an input's columns.
func (s *stage) inputTypes(input int) []types.Type { return types.Of(s.node.Inputs[input].Columns) }

// emit passes changes on. Only the goroutine that runs push or flush may call it.
func (s *stage) emit(wave Wave) error {
	if len(wave) == 0 {
		return nil
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	s.emitted += int64(wave.Rows())
	for _, consume := range s.consumers {
		if err := consume(wave); err != nil {
			return err
		}
	}
	return nil
}

// tablesPerStage is part of the stored format: it spaces the tables' numbers.
const tablesPerStage = 16

// declare opens the operator's next table. An operator declares the same tables
// in the same order whatever its options. Most want keyed, which builds on this.
func (s *stage) declare(shape state.Shape) (*state.Keyed, error) {
	table, err := s.openTable(shape)
	s.plain = append(s.plain, table)
	return table, err
}

func (s *stage) openTable(shape state.Shape) (*state.Keyed, error) {
	s.tables++
	return s.space.Keyed(s.number*tablesPerStage+s.tables-1, shape)
}

// flushNothing is embedded by operators that hold nothing back.
type flushNothing struct{}

func (flushNothing) flush() error { return nil }
