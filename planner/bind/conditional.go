package bind

import (
	"ebb/internal/expr"
	"ebb/sql"
)

// lazily binds the operands of a form that stops at the first which decides it.
func lazily(args []sql.Expr, s *scope, bind func(sql.Expr, *scope) (*expr.Expr, error), decides func(*expr.Expr) *expr.Expr) ([]*expr.Expr, error) {
	var decided []*expr.Expr
	return mapped(args, func(e sql.Expr) (*expr.Expr, error) {
		bound, err := bind(e, s.after(decided))
		if err == nil {
			decided = append(decided, decides(bound))
		}
		return bound, err
	})
}

// junction binds AND or OR, which the first operand that has the given truth decides.
func (b *Binder) junction(name string, args []sql.Expr, s *scope, truth bool, join func(...*expr.Expr) *expr.Expr) (*expr.Expr, error) {
	bound, err := lazily(args, s,
		func(e sql.Expr, s *scope) (*expr.Expr, error) { return b.boolean(name, e, s) },
		func(e *expr.Expr) *expr.Expr { return expr.Is(e, truth) })
	if err != nil {
		return nil, err
	}
	return join(bound...), nil
}

func (b *Binder) not(e *sql.Not, s *scope) (*expr.Expr, error) {
	s.groups.noteNegated(e)
	x, err := b.boolean("NOT", e.X, s)
	if err != nil {
		return nil, err
	}
	return expr.Not(x), nil
}

func (b *Binder) coalesce(e *sql.Call, s *scope) (*expr.Expr, error) {
	args, err := lazily(e.Args, s.withoutSets("COALESCE"), b.scalar, func(e *expr.Expr) *expr.Expr { return expr.Not(expr.IsNull(e)) })
	if err != nil {
		return nil, err
	}
	return unified(expr.Coalesce, e.Args, args)
}

func (b *Binder) choice(e *sql.Case, s *scope) (*expr.Expr, error) {
	s = s.withoutSets("CASE")
	var operand, otherwise *expr.Expr
	var err error
	if e.Operand != nil {
		if operand, err = b.scalar(e.Operand, s); err != nil {
			return nil, err
		}
		if operand, err = b.repeated(expr.Known(operand), len(e.Whens), s); err != nil {
			return nil, err
		}
	}
	conditions, results := make([]*expr.Expr, len(e.Whens)), make([]*expr.Expr, len(e.Whens))
	for i, when := range e.Whens {
		tested := s.after(conditions[:i])
		if operand == nil {
			conditions[i], err = b.boolean("CASE/WHEN", when.When, tested)
		} else if conditions[i], err = b.scalar(when.When, tested); err == nil {
			conditions[i], err = expr.Call("=", operand, conditions[i])
		}
		if err != nil {
			return nil, at(when.When, err)
		}
		if operand != nil && s.groups.hasSeveralSets() {
			s.groups.impliedValues[conditions[i]] = true
		}
		taken := tested.unless(func() *expr.Expr { return expr.Not(expr.Is(conditions[i], true)) })
		if results[i], err = b.scalar(when.Then, taken); err != nil {
			return nil, err
		}
	}
	if e.Else != nil {
		if otherwise, err = b.scalar(e.Else, s.after(conditions)); err != nil {
			return nil, err
		}
	}
	return expr.Case(conditions, results, otherwise)
}

// withoutSets returns s for the operands of a form that skips some of them, and
// so can have no set-returning function among them.
func (s *scope) withoutSets(form string) *scope {
	if !s.sets {
		return s
	}
	c := s.clause
	c.name, c.sets = form, false
	return s.in(c)
}
