package exec

import (
	"slices"

	"ebb/internal/batch"
	"ebb/internal/expr"
	"ebb/planner/plan"
	"ebb/sql/sqlerr"
)

// passOn emits what it is given, as a scan does.
type passOn struct {
	*stage
	flushNothing
}

func (p passOn) push(_ int, wave Wave) error { return p.emit(wave) }

// union emits the changes of each input. It gives added rows the step's
// position, as the inputs' own would not rise from one to the next.
type union struct {
	*stage
	flushNothing
}

func (u union) push(_ int, wave Wave) error {
	merged := slices.Clone(wave)
	for i, b := range wave {
		if b.Born == nil {
			continue
		}
		merged[i] = b.WithColumns(b.Columns)
		merged[i].Born = slices.Clone(b.Born)
		for row := range b.Len {
			if b.Weight(row) > 0 {
				merged[i].Born[row] = u.step.Position
			}
		}
	}
	return u.emit(merged)
}

// mapper turns each input batch into one output batch, row by row, so changes
// keep their order, weights and positions.
type mapper struct {
	*stage
	flushNothing
	apply func(*expr.Env, *batch.Batch) (*batch.Batch, error)
	// canFail is false if no row can be rejected.
	canFail bool
}

func (m *mapper) push(_ int, wave Wave) error {
	mapped, err := m.mapBatches(wave, func(b *batch.Batch) (*batch.Batch, error) {
		out, _, err := attempt(m.stage, b, m.node.Inputs[0].Columns, func(b *batch.Batch) (*batch.Batch, error) { return m.apply(m.env, b) })
		return out, err
	})
	if err != nil {
		return err
	}
	return m.emit(mapped)
}

func newProject(s *stage, op *plan.Project) (operator, error) {
	projection, err := NewProjection(op.Exprs)
	m := &mapper{stage: s, apply: projection.Apply}
	if !s.once() {
		// Whatever follows, in this view or another, may have to store the row.
		m.apply = func(env *expr.Env, b *batch.Batch) (*batch.Batch, error) {
			b, err := projection.Apply(env, b)
			if err != nil {
				return nil, err
			}
			return b, CheckRowSizes(b)
		}
	}
	for _, e := range op.Exprs {
		m.canFail = m.canFail || e.CanFail()
	}
	return m, err
}

func newFilter(s *stage, op *plan.Filter) (operator, error) {
	condition, err := expr.Compile(op.Condition)
	return &mapper{stage: s, canFail: op.Condition.CanFail(), apply: condition.Filter}, err
}

// Projection is a list of compiled expressions.
type Projection []*expr.Program

// NewProjection compiles each expression.
func NewProjection(exprs []*expr.Expr) (Projection, error) {
	programs := make(Projection, len(exprs))
	for i, e := range exprs {
		var err error
		if programs[i], err = expr.Compile(e); err != nil {
			return nil, err
		}
	}
	return programs, nil
}

// Apply returns the changes of b with a column for each expression.
func (p Projection) Apply(env *expr.Env, b *batch.Batch) (*batch.Batch, error) {
	columns := make([]batch.Vector, len(p))
	held := 0
	for i, program := range p {
		var err error
		if columns[i], err = program.Eval(env, b); err != nil {
			return nil, err
		}
		if held += len(columns[i].Data); held > batch.MaxValueBytes && b.WithColumns(columns[:i+1]).Size() > batch.MaxValueBytes {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the columns of a batch of rows take more than %d MiB", batch.MaxValueBytes>>20)
		}
	}
	return b.WithColumns(columns), nil
}
