package engine

import (
	"context"
	"slices"

	"ebb/exec"
	"ebb/internal/batch"
	"ebb/internal/expr"
	"ebb/planner/plan"
)

// runnable is a plan that runs once, with all that need not be worked out for each run.
type runnable struct {
	// steps turn the rows of plan into the result.
	plan  *plan.Plan
	steps []rowStep
	// brief says that it yields no more rows than it has keys or values written in it.
	brief       bool
	usesSession bool
}

type rowStep func(*expr.Env, *batch.Batch) (*batch.Batch, error)

// newRunnable makes steps of what follows a look-up, if it can. To set up operators
// for each run would cost more than the look-up does.
func newRunnable(p *plan.Plan) (*runnable, error) {
	q := &runnable{plan: p, brief: isBrief(p), usesSession: slices.ContainsFunc(p.Nodes, usesSession)}
	if !q.brief || scanOf(p.Nodes[0]) == nil {
		return q, nil
	}
	var steps []rowStep
	for i, n := range p.Nodes[1:] {
		next, err := stepOf(n)
		if next == nil || err != nil || n.Inputs[0] != p.Nodes[i] {
			return q, err
		}
		steps = append(steps, next)
	}
	q.plan, q.steps = &plan.Plan{Nodes: p.Nodes[:1]}, steps
	return q, nil
}

// stepOf returns nil for a node that does not work row by row.
func stepOf(n *plan.Node) (rowStep, error) {
	switch op := n.Op.(type) {
	case *plan.Project:
		projection, err := exec.NewProjection(op.Exprs)
		return projection.Apply, err
	case *plan.Filter:
		condition, err := expr.Compile(op.Condition)
		return condition.Filter, err
	}
	return nil, nil
}

// usesSession reports whether a node's workers would call a function that needs the session.
func usesSession(n *plan.Node) bool {
	var exprs []*expr.Expr
	switch op := n.Op.(type) {
	case *plan.Project:
		exprs = op.Exprs
	case *plan.Expand:
		exprs = op.Calls
	case *plan.Filter:
		return op.Condition.UsesSession()
	case *plan.Join:
		return op.Condition.UsesSession()
	case *plan.TemporalJoin:
		return op.Condition.UsesSession()
	case *plan.Match:
		exprs = slices.Clone(op.Measures)
		for _, variable := range op.Pattern {
			exprs = append(exprs, variable.Condition)
		}
		for _, term := range op.Terms {
			exprs = append(exprs, term.Args...)
		}
	}
	return slices.ContainsFunc(exprs, (*expr.Expr).UsesSession)
}

// open starts a run.
func (q *runnable) open(s *session, env *expr.Env) (*reading, error) {
	r, err := s.read(q.plan, env)
	if err != nil {
		return nil, err
	}
	if q.usesSession {
		// Other workers would go on while the session sends rows, or runs its next statement.
		r.workers = 1
	}
	if q.steps != nil {
		r.inputs[0].rows = q.through(env, r.inputs[0].rows)
	}
	return r, nil
}

// through takes the rows of a scan through any steps.
func (q *runnable) through(env *expr.Env, scanned source) source {
	return func(ctx context.Context, emit func(exec.Wave) error) error {
		return scanned(ctx, func(wave exec.Wave) (err error) {
			for _, b := range wave {
				for i := 0; i < len(q.steps) && err == nil; i++ {
					b, err = q.steps[i](env, b)
				}
				if err == nil && b.Len > 0 {
					err = emit(exec.Wave{b})
				}
				if err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
}
