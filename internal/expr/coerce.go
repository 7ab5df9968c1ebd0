package expr

import (
	"time"

	"ebb/sql/sqlerr"
	"ebb/sql/types"
	"ebb/sql/types/calendar"
)

// Context says how freely a value may be converted. Each allows all that the
// one before it does.
type Context uint8

// The contexts of a conversion.
const (
	Implicit   Context = iota // to fit a function or an operator
	Assignment                // to be stored in a column
	Explicit                  // by CAST or ::
)

// A category groups the types that overloads and CommonType choose among.
type category uint8

const (
	otherCategory category = iota
	numberCategory
	stringCategory
	datetimeCategory
	intervalCategory
	booleanCategory
	oidCategory
	arrayCategory
	pseudoCategory
)

// kindInfo places each kind in its category. Within one, a kind converts
// implicitly to those of the same or a higher rank, and rank 0 to none.
var kindInfo = [256]struct {
	category  category
	rank      uint8
	preferred bool
}{
	types.KindBool:         {booleanCategory, 0, true},
	types.KindInt2:         {numberCategory, 1, false},
	types.KindInt4:         {numberCategory, 2, false},
	types.KindInt8:         {numberCategory, 3, false},
	types.KindNumeric:      {numberCategory, 4, false},
	types.KindFloat4:       {numberCategory, 5, false},
	types.KindFloat8:       {numberCategory, 6, true},
	types.KindText:         {stringCategory, 1, true},
	types.KindVarchar:      {stringCategory, 1, false},
	types.KindName:         {stringCategory, 1, false},
	types.KindChar:         {stringCategory, 1, false},
	types.KindBPChar:       {stringCategory, 1, false},
	types.KindOID:          {oidCategory, 1, true},
	types.KindRegType:      {oidCategory, 1, false},
	types.KindRegClass:     {oidCategory, 1, false},
	types.KindRegProc:      {oidCategory, 1, false},
	types.KindRegNamespace: {oidCategory, 1, false},
	types.KindRegRole:      {oidCategory, 1, false},
	types.KindTime:         {datetimeCategory, 0, false},
	types.KindDate:         {datetimeCategory, 1, false},
	types.KindTimestamp:    {datetimeCategory, 2, false},
	types.KindTimestampTZ:  {datetimeCategory, 3, true},
	types.KindInterval:     {intervalCategory, 0, true},
}

func categoryOf(t types.Type) category {
	switch {
	case isPseudo(t):
		return pseudoCategory
	case t.Array:
		return arrayCategory
	}
	return kindInfo[t.Kind].category
}

func isPreferred(t types.Type) bool { return !t.Array && kindInfo[t.Kind].preferred }
func isString(t types.Type) bool    { return categoryOf(t) == stringCategory }
func isNumber(t types.Type) bool    { return categoryOf(t) == numberCategory }
func isInteger(t types.Type) bool   { return isNumber(t) && t.IsWord() && !t.IsFloat() }
func isJSON(t types.Type) bool      { return t == types.JSONB || t == types.JSON }

// isText reports whether t is a string that takes any other as it is.
func isText(t types.Type) bool { return t.Base() == types.Text || t.Base() == types.Varchar }

// isInstant reports whether t is date or one of the timestamps.
func isInstant(t types.Type) bool {
	return categoryOf(t) == datetimeCategory && t.Kind != types.KindTime
}

// CanCoerce reports whether values of one type convert to another in context.
func CanCoerce(from, to types.Type, context Context) bool {
	from, to = from.Base(), to.Base()
	source, target := kindInfo[from.Kind], kindInfo[to.Kind]
	switch {
	case from == to, from == types.Unknown:
		return true
	case from.Array && to.Array:
		return !to.Vector && CanCoerce(from.Element(), to.Element(), context)
	case isString(to):
		return isString(from) && to != types.Char || context >= Assignment
	case isString(from):
		return context == Explicit && to != types.Unknown || to == types.RegClass
	case from.Array, to.Array:
		return false
	case source.category == target.category && source.rank > 0 && target.rank > 0:
		return source.rank <= target.rank || context >= Assignment
	case to.IsOID():
		return isInteger(from)
	case from.IsOID():
		return context >= Assignment && (to == types.Int4 || to == types.Int8)
	case isJSON(from) && isJSON(to):
		return to == types.JSONB || context >= Assignment
	case from == types.Time:
		return to == types.Interval
	case to == types.Time:
		return context >= Assignment && (from == types.Timestamp || from == types.TimestampTZ || from == types.Interval)
	}
	return context == Explicit && (from == types.Int4 && to == types.Bool || from == types.Bool && to == types.Int4 ||
		from == types.JSONB && (to == types.Bool || isNumber(to)))
}

// Coerce converts e to exactly the type to. A constant is converted at once,
// unless the outcome depends on the time zone or the clock; even then a literal
// has its syntax checked.
func Coerce(e *Expr, to types.Type, context Context) (*Expr, error) {
	if e.Op == OpParam && e.Type == types.Unknown {
		e.Type = to.Base()
	}
	switch {
	case e.Type == to:
		return e, nil
	case !CanCoerce(e.Type, to, context):
		return nil, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", e.Type.Base(), to.Base())
	case e.isNull():
		return Null(to), nil
	case e.Op == OpConstant && e.Type == types.Unknown:
		return coerceLiteral(e.Value.Bytes, to, context)
	}
	cast := newCast(e, to, context)
	if e.Op == OpConstant && !e.Type.Vector && cast.OwnVolatility() == Immutable {
		// A cast that fails is left in place, for it may never be reached.
		if value, err := Evaluate(cast, &Env{}); err == nil {
			return Constant(to, value), nil
		}
	}
	return cast, nil
}

func newCast(e *Expr, to types.Type, context Context) *Expr {
	cast := form(OpCast, to, e)
	if context != Explicit && to.Limited && isString(to.Element()) {
		cast.Name = "assignment"
	}
	return cast
}

func coerceLiteral(text []byte, to types.Type, context Context) (*Expr, error) {
	if to.ReadsNames() {
		return newCast(Constant(types.Text, types.Value{Bytes: text}), to, context), nil
	}
	// An interval's fields say what a bare number means, as in INTERVAL '5' MINUTE.
	read := to.Base()
	if to.Kind == types.KindInterval {
		read = to
	}
	value, err := types.Parse(read, text, types.Style{})
	if err != nil {
		return nil, err
	}
	if literalVolatility(text, to) != Immutable {
		return newCast(Constant(types.Text, types.Value{Bytes: text}), to, context), nil
	}
	if read != to {
		if value, err = types.Coerce(to, value, context == Explicit); err != nil {
			return nil, err
		}
	}
	return Constant(to, value), nil
}

var oddZone = time.FixedZone("odd", 7*3600+11*60)

// literalVolatility finds what reading text as a t depends on by reading it
// under another clock and in another zone.
func literalVolatility(text []byte, t types.Type) Volatility {
	if categoryOf(t.Element()) != datetimeCategory {
		return Immutable
	}
	plain, _ := types.Parse(t.Base(), text, types.Style{})
	differs := func(style types.Style) bool {
		value, _ := types.Parse(t.Base(), text, style)
		return !plain.Same(value)
	}
	switch {
	case differs(types.Style{Now: 3*calendar.Day + calendar.Hour}):
		return ReadsNow
	case differs(types.Style{Zone: oddZone}):
		return ReadsZone
	}
	return Immutable
}

// coerceArgument converts e implicitly, and pays no heed to modifiers.
func coerceArgument(e *Expr, to types.Type) (*Expr, error) {
	if e.Type.Base() == to.Base() {
		return e, nil
	}
	return Coerce(e, to.Base(), Implicit)
}

// Known returns e, as text if its type is still unknown.
func Known(e *Expr) *Expr {
	switch {
	case e.Type != types.Unknown:
		return e
	case e.Op == OpConstant:
		return Constant(types.Text, e.Value)
	case e.Op == OpParam:
		e.Type = types.Text
		return e
	}
	return form(OpCast, types.Text, e)
}

// Uncast looks through casts that leave every stored value as it is, such as
// integer to bigint or varchar to text.
func (e *Expr) Uncast() *Expr {
	for e.Op == OpCast && keepsValue(e.Args[0].Type, e.Type) {
		e = e.Args[0]
	}
	return e
}

func keepsValue(from, to types.Type) bool {
	if to.Limited || from.Array != to.Array {
		return from == to
	}
	from, to = from.Element(), to.Element()
	return from.Kind == to.Kind || isText(to) && (isString(from) && from.Kind != types.KindBPChar || from == types.Unknown) ||
		from.IsOID() && to.IsOID() ||
		(isInteger(from) && isInteger(to) || from.IsFloat() && to.IsFloat()) && CanCoerce(from, to, Implicit)
}

// CommonType returns the type that values of all the given types take when a
// CASE, a UNION or the like brings them together. The context names it in errors.
func CommonType(context string, list ...types.Type) (types.Type, error) {
	common, same := types.Unknown, true
	for _, t := range list {
		same = same && t == list[0]
		switch t = t.Base(); {
		case t == types.Unknown, t == common:
		case common == types.Unknown:
			common = t
		case categoryOf(t) != categoryOf(common) && (!t.IsOID() || !isInteger(common)) && (!common.IsOID() || !isInteger(t)):
			return common, sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", context, common, t)
		case CanCoerce(common, t, Implicit) && !CanCoerce(t, common, Implicit):
			common = t
		}
	}
	if common == types.Unknown {
		return types.Text, nil
	}
	if same {
		return list[0], nil
	}
	for _, t := range list {
		if !CanCoerce(t, common, Implicit) {
			return common, sqlerr.New(sqlerr.CannotCoerce, "%s could not convert type %s to %s", context, t.Base(), common)
		}
	}
	return common, nil
}

// Unify returns args, each converted to their CommonType.
func Unify(context string, args []*Expr) ([]*Expr, error) {
	common, err := CommonType(context, typesOf(args)...)
	if err != nil {
		return nil, err
	}
	return mapArgs(args, func(e *Expr) (*Expr, error) { return Coerce(e, common, Implicit) })
}
