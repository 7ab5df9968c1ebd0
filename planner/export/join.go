package export

import (
	"slices"

	"ebb/planner/plan"
	"ebb/sql/types"
	"ebb/sql/types/calendar"
	"ebb/window"
)

var joinWords = map[plan.JoinKind]string{plan.Inner: "JOIN", plan.Left: "LEFT JOIN", plan.Full: "FULL JOIN"}

// isSubquery reports whether a join is written with EXISTS.
func isSubquery(kind plan.JoinKind) bool { return joinWords[kind] == "" }

// join returns a window join, an interval join or a regular one. Flink tells which from the conditions.
func (s *script) join(n *plan.Node, op *plan.Join, left, right query) query {
	if left, right = s.named(left), s.named(right); isSubquery(op.Kind) && matchesNulls(n, op, left) {
		return s.seal(s.spelledOut(n, op, left, right))
	}
	left, leftAlias := s.alias(left)
	right, rightAlias := s.alias(right)
	windowed := joinsWindows(op, left, right)
	row, timed := slices.Concat(left.columns, right.columns), false
	if !windowed && n.FreedByWatermark(0) {
		if row, timed = s.intervalRow(op, left, right); !timed {
			s.note(notFreed(n))
		}
	}
	on := slices.Concat(s.equalities(n, op, row, windowed), s.conditions(op.Condition, row))
	if windowed {
		on = append(on, left.window.start.sql()+" = "+right.window.start.sql(), left.window.end.sql()+" = "+right.window.end.sql())
		s.note(noteWindowJoin)
	}
	s.note(when(timed && op.Kind != plan.Inner, notePadding))

	q := left
	q.label, q.updating = "joined", !windowed && !timed && (left.updating || right.updating || op.Kind != plan.Inner && op.Kind != plan.Semi)
	if isSubquery(op.Kind) {
		q = withSubquery(q, op.Kind, query{from: right.from, where: on})
	} else {
		q.from += "\n" + joinClause(op.Kind, right.from, on)
		q.columns = slices.Concat(padded(left, op.Kind == plan.Full), padded(right, op.Kind == plan.Left || op.Kind == plan.Full))
		q.hint = when(!windowed && !timed, s.hint(n, leftAlias, rightAlias))
	}
	switch {
	case timed:
		q = q.windowless()
	case !windowed || op.Kind == plan.Full:
		q = q.timeless()
	case op.Kind == plan.Left:
		copy(q.columns[len(left.columns):], mapped(q.columns[len(left.columns):], withoutBound))
	}
	if isSubquery(op.Kind) {
		return s.seal(q) // Flink finds a semi or an anti join only in a SELECT that does little else
	}
	return q
}

func joinsWindows(op *plan.Join, left, right query) bool {
	if left.window == nil || right.window == nil || left.window.spec != right.window.spec || left.updating || right.updating || op.Kind == plan.Mark {
		return false
	}
	for i, key := range op.Sides[0].Keys {
		if l := left.columns[key]; left.window.isNamedBy(l) && l.role == right.columns[op.Sides[1].Keys[i]].role {
			return true
		}
	}
	return false
}

// intervalRow returns the columns of both inputs, and whether Flink can run an interval
// join on them. For that it spells a window's bound in terms of the window's time attribute.
func (s *script) intervalRow(op *plan.Join, left, right query) (row []value, timed bool) {
	row = slices.Concat(left.columns, right.columns)
	if op.Band == nil || isSubquery(op.Kind) || left.updating || right.updating {
		return row, false
	}
	places := [2]int{op.Band.LeftTime, len(left.columns) + op.Band.RightTime}
	for i, w := range [2]*windowing{left.window, right.window} {
		if v := row[places[i]]; v.role != eventTime && !w.isNamedBy(v) {
			return row, false
		}
	}
	for i, w := range [2]*windowing{left.window, right.window} {
		if v := row[places[i]]; v.role != eventTime {
			text := w.time.sql() + " + " + s.duration(calendar.Millisecond)
			if v.role == windowStart {
				text += " - " + s.duration(window.Fixed(w.spec.Size))
			}
			row[places[i]] = value{text: text, level: arithmetic, t: w.time.t}
		}
	}
	return row, true
}

// equalities returns the conditions on a join's keys, apart from the bounds of a window join.
func (s *script) equalities(n *plan.Node, op *plan.Join, row []value, windowed bool) (on []string) {
	for i, key := range op.Sides[0].Keys {
		l, r := row[key], row[len(n.Inputs[0].Columns)+op.Sides[1].Keys[i]]
		if windowed && l.role == r.role && (l.role == windowStart || l.role == windowEnd) {
			continue
		}
		if t := n.Inputs[0].Columns[key].Type; l.t.Kind != r.t.Kind {
			l, r = s.as(l, t), s.as(r, t)
		}
		if l.t.Kind == types.KindNumeric && (l.t != r.t || l.t.Precision == maxPrecision) {
			// Keys are hashed as they are held, and the precision of a computed one is not known.
			t := resultType(types.Numeric, widestScale([]value{l, r}))
			l, r = s.plainCast(l, t), s.plainCast(r, t)
		}
		operator := " = "
		if op.NullsMatch != nil && op.NullsMatch[i] {
			operator = " IS NOT DISTINCT FROM "
		}
		on = append(on, l.operand(comparison)+operator+r.operand(comparison))
	}
	return on
}

func joinClause(kind plan.JoinKind, relation string, on []string) string {
	switch {
	case len(on) > 0:
	case kind == plan.Inner:
		return "CROSS JOIN " + relation
	default:
		on = []string{"TRUE"}
	}
	return clause(joinWords[kind]+" "+relation+" ON", on, " AND")
}

// padded returns the columns of one side of a join, which may be padded with NULLs.
func padded(side query, pads bool) []value {
	return mapped(side.columns, func(v value) value {
		if pads {
			v.notNull, v.constant = false, nil
		}
		return v
	})
}
