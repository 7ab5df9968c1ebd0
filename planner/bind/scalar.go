package bind

import (
	"strconv"

	"ebb/internal/expr"
	"ebb/planner/logical"
	"ebb/sql"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// folded binds a whole expression, and computes its constant parts.
func (b *Binder) folded(e sql.Expr, s *scope) (*expr.Expr, error) {
	bound, err := b.scalar(e, s)
	if err != nil {
		return nil, err
	}
	return b.fold(bound)
}

func (b *Binder) fold(e *expr.Expr) (*expr.Expr, error) {
	upTo := expr.Immutable
	if b.Zone != nil {
		upTo = expr.ReadsZone
	}
	env := &expr.Env{Zone: b.Zone}
	if b.Checker != nil { // else it is the server's own, and may be a replay
		env.Meter = &b.meter
	}
	return expr.Fold(e, env, upTo)
}

// boolean binds the argument of a clause or operator that the context names.
func (b *Binder) boolean(context string, e sql.Expr, s *scope) (*expr.Expr, error) {
	bound, err := b.scalar(e, s)
	if err != nil {
		return nil, err
	}
	bound, err = expr.Condition(context, bound)
	return bound, at(startOf(e), err)
}

// condition is boolean for a whole expression.
func (b *Binder) condition(context string, e sql.Expr, s *scope) (*expr.Expr, error) {
	bound, err := b.boolean(context, e, s)
	if err != nil {
		return nil, err
	}
	return b.fold(bound)
}

// startOf returns where an expression begins, which for an operator is not where it stands.
func startOf(e sql.Expr) sql.Pos {
	var first sql.Expr
	switch e := e.(type) {
	case *sql.Call:
		if e.Operator && len(e.Args) == 2 {
			first = e.Args[0]
		}
	case *sql.Cast:
		first = e.X
	}
	if first != nil && first.Position() != 0 {
		return min(startOf(first), sql.Pos(e.Position()))
	}
	return sql.Pos(e.Position())
}

func (b *Binder) scalars(list []sql.Expr, s *scope) ([]*expr.Expr, error) {
	return mapped(list, func(e sql.Expr) (*expr.Expr, error) { return b.scalar(e, s) })
}

func mapped[T, U any](list []T, f func(T) (U, error)) ([]U, error) {
	results := make([]U, len(list))
	for i, item := range list {
		var err error
		if results[i], err = f(item); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (b *Binder) scalar(e sql.Expr, s *scope) (*expr.Expr, error) {
	if err := b.spend(1); err != nil {
		return nil, err
	}
	if key := s.groups.repeatedKey(e); key != nil {
		return key, nil
	}
	bound, err := b.form(e, s)
	if err == nil && s.groups.hasSeveralSets() && s.groups.implied[e] {
		s.groups.impliedValues[bound] = true
	}
	return bound, at(e, err)
}

func (b *Binder) form(e sql.Expr, s *scope) (*expr.Expr, error) {
	switch e := e.(type) {
	case *sql.Literal:
		return literal(e)
	case *sql.Param:
		return b.param(e)
	case *sql.ColumnRef:
		if s.pattern != nil {
			return b.patternColumn(e, s)
		}
		return b.column(e, s)
	case *sql.Call:
		return b.call(e, s)
	case *sql.Cast:
		return b.cast(e, s)
	case *sql.And:
		return b.junction("AND", e.Args, s, false, expr.And)
	case *sql.Or:
		return b.junction("OR", e.Args, s, true, expr.Or)
	case *sql.Not:
		return b.not(e, s)
	case *sql.Is:
		return b.is(e, s)
	case *sql.In:
		return b.in(e, s)
	case *sql.Quantified:
		return b.quantified(e, s)
	case *sql.Subquery:
		return b.subquery(e, s)
	case *sql.Case:
		return b.choice(e, s)
	case *sql.Array:
		return b.array(e, types.Unknown, s)
	case *sql.Subscript:
		args, err := b.scalars([]sql.Expr{e.X, e.Index}, s)
		if err != nil {
			return nil, err
		}
		return expr.Subscript(args[0], args[1])
	case *sql.Field:
		record, err := b.scalar(e.X, s)
		if err != nil {
			return nil, err
		}
		return expr.Field(record, e.Name)
	case *sql.Slice:
		return b.slice(e, s)
	case *sql.Default:
		return nil, sqlerr.New(sqlerr.SyntaxError, "DEFAULT is not allowed in this context")
	}
	return nil, sqlerr.Unsupported("a row as a value")
}

func literal(e *sql.Literal) (*expr.Expr, error) {
	switch e.Kind {
	case sql.Null:
		return expr.Null(types.Unknown), nil
	case sql.Bool:
		return expr.Boolean(e.Text == "true"), nil
	case sql.Integer:
		n, err := strconv.ParseInt(e.Text, 10, 64)
		return expr.Integer(n), err
	case sql.Number:
		return expr.Coerce(expr.Literal(e.Text), types.Numeric, expr.Explicit)
	}
	return expr.Literal(e.Text), nil
}

func (b *Binder) cast(e *sql.Cast, s *scope) (x *expr.Expr, err error) {
	if array, ok := e.X.(*sql.Array); ok && e.Type.Array {
		x, err = b.array(array, e.Type.Element(), s)
	} else {
		x, err = b.scalar(e.X, s)
	}
	if err != nil {
		return nil, err
	}
	converted, err := expr.Coerce(x, e.Type, expr.Explicit)
	if x.Type == types.Unknown {
		err = at(e.X, err)
	}
	return converted, err
}

func (b *Binder) is(e *sql.Is, s *scope) (*expr.Expr, error) {
	if e.Test == sql.IsNull {
		x, err := b.scalar(e.X, s)
		if err != nil {
			return nil, err
		}
		return expr.IsNull(x), nil
	}
	switch x, err := b.boolean("IS "+string(e.Test), e.X, s); {
	case err != nil:
		return nil, err
	case e.Test == sql.IsUnknown:
		return expr.IsNull(x), nil
	default:
		return expr.Is(x, e.Test == sql.IsTrue), nil
	}
}

// repeated readies e to stand in an expression several times. If each could
// give another value, it becomes a column.
func (b *Binder) repeated(e *expr.Expr, times int, s *scope) (*expr.Expr, error) {
	if times > 1 && s.steps != nil && e.Volatility() == expr.Volatile {
		return b.hoist(e, s), nil
	}
	return e, b.spend(logical.Size(e) * (times - 1))
}

func (b *Binder) array(e *sql.Array, element types.Type, s *scope) (*expr.Expr, error) {
	elements, err := b.scalars(e.Elements, s)
	if err != nil {
		return nil, err
	}
	return expr.Array(elements, element)
}

func (b *Binder) slice(e *sql.Slice, s *scope) (*expr.Expr, error) {
	args, err := mapped([]sql.Expr{e.X, e.From, e.To}, func(e sql.Expr) (*expr.Expr, error) {
		if e == nil {
			return nil, nil //nolint:nilnil // an open end
		}
		return b.scalar(e, s)
	})
	if err != nil {
		return nil, err
	}
	return expr.Slice(args[0], args[1], args[2])
}
