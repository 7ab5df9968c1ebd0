package expr

import (
	"slices"

	"ebb/sql/types"
)

// Volatility is the most that an expression depends on besides its input row
// and the statement's parameters.
type Volatility uint8

// The volatilities, in rising order.
const (
	Immutable    Volatility = iota
	ReadsZone               // Env.Zone
	ReadsNow                // Env.Now
	ReadsCatalog            // Env.Names
	Volatile                // chance, or Env.Session
)

// Volatility returns the highest volatility of any part of e.
func (e *Expr) Volatility() Volatility {
	most := e.OwnVolatility()
	for _, arg := range e.Args {
		most = max(most, arg.Volatility())
	}
	return most
}

// OwnVolatility returns the volatility of e, leaving its operands aside.
func (e *Expr) OwnVolatility() Volatility {
	if e.Op == OpCast {
		return castVolatility(e.Args[0], e.Type)
	}
	f := e.function()
	switch {
	case f == nil:
		return Immutable
	case f.has(printsValues) && slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Type.ReadsNames() }):
		return ReadsCatalog
	case f.has(printsValues) && slices.ContainsFunc(e.Args, (*Expr).isZoned):
		return ReadsZone
	}
	return f.volatility()
}

func (f *function) volatility() Volatility {
	switch {
	case f.has(volatile | needsSession):
		return Volatile
	case f.has(readsCatalog):
		return ReadsCatalog
	case f.has(readsNow):
		return ReadsNow
	case f.has(readsZone):
		return ReadsZone
	}
	return Immutable
}

func (e *Expr) isZoned() bool { return e.Type.Kind == types.KindTimestampTZ }

func castVolatility(arg *Expr, to types.Type) Volatility {
	switch {
	case arg.Type.ReadsNames() && isString(to.Element()), to.ReadsNames() && isString(arg.Type.Element()):
		return ReadsCatalog
	case arg.Op == OpConstant && isString(arg.Type):
		return literalVolatility(arg.Value.Bytes, to)
	case arg.isZoned() != (to.Kind == types.KindTimestampTZ):
		return ReadsZone
	}
	return Immutable
}

// UsesSession reports whether e, which may be nil, reads or changes the session.
func (e *Expr) UsesSession() bool { return e.calls(needsSession) }

// ChangesSession reports whether e, which may be nil, has an effect through the session.
func (e *Expr) ChangesSession() bool { return e.calls(needsSession | volatile) }

// calls reports whether e calls a function that has all these traits.
func (e *Expr) calls(traits trait) bool {
	return e != nil && e.contains(func(part *Expr) bool {
		return part.Op == OpCall && part.function() != nil && part.function().traits&traits == traits
	})
}

// IsStrict reports whether e is NULL whenever one of its own operands is.
func (e *Expr) IsStrict() bool {
	f := e.function()
	return f != nil && e.Op != OpAny && e.Op != OpAll && !f.has(takesNull) && f.open == nil
}

// CanFail reports whether e might raise an error on some row. If not, it is
// safe to evaluate on rows that a condition would have kept from it.
func (e *Expr) CanFail() bool {
	return e.contains(func(part *Expr) bool {
		f := part.function()
		return f != nil && !f.has(neverFails)
	})
}
