package expr

import (
	"strings"

	"ebb/internal/batch"
	"ebb/sql/types"
)

// A trait is a way in which a function differs from the usual, which is to be
// immutable, to yield NULL for any NULL argument, and to be able to fail.
type trait uint16

const (
	readsZone    trait = 1 << iota
	printsValues       // reads the zone if an argument is a timestamptz
	readsNow
	readsCatalog
	volatile // is called anew for each row
	needsSession
	takesNull
	takesIntegers // in place of numerics, which saves a cast
	neverFails    // and is cheap: AND and OR run it on rows that are already decided
)

func allOf(traits []trait) (all trait) {
	for _, t := range traits {
		all |= t
	}
	return all
}

// A function is what one overload does. Just one of run, rewrite and open is set.
type function struct {
	traits trait
	run    kernel
	// rewrite returns an expression that stands for the call.
	rewrite func(args []*Expr) (*Expr, error)
	// open starts the set that the current row yields.
	open func(*call) (setRows, error)
	// keyed says that each row of the set has a text key before its value.
	keyed bool
	// column names the set's value, where that is not the function's name.
	column string
	// columns, if set, are all those of the set.
	columns []types.Column
}

func (f *function) has(traits trait) bool { return f.traits&traits != 0 }

// overloads are the functions that share a name.
type overloads struct {
	signatures []*signature
	functions  []*function
}

// registry is filled as the package starts, and only read afterwards.
var registry = map[string]*overloads{}

// A body is a function's code: for one row, by the type of its result; for a
// whole batch; or as a rewrite. The body of a bytes type may append to dst.
type body interface {
	func(*call) (int64, error) | func(*call) (float64, error) | func(*call) (bool, error) |
		func(*call) (types.Value, error) | func(dst []byte, c *call) ([]byte, error) |
		func(*call) (batch.Vector, error) | func([]*Expr) (*Expr, error)
}

func newFunction[B body](code B, traits ...trait) *function {
	f := &function{traits: allOf(traits)}
	switch code := any(code).(type) {
	case func(*call) (int64, error):
		f.run = wordKernel(code)
	case func(*call) (float64, error):
		f.run = floatKernel(code)
	case func(*call) (bool, error):
		f.run = boolKernel(code)
	case func(*call) (types.Value, error):
		f.run = valueKernel(code)
	case func([]byte, *call) ([]byte, error):
		f.run = bytesKernel(code)
	case func(*call) (batch.Vector, error):
		f.run = code
	case func([]*Expr) (*Expr, error):
		f.rewrite = code
	}
	return f
}

// define adds a function. The declaration is as for parseSignature, but may
// give several names, and may end in " for " and the types that T stands for:
//
//	"ceil ceiling(float8) float8"
//	"abs(T) T for int2 int4 int8"
func define[B body](declaration string, code B, traits ...trait) {
	register(declaration, newFunction(code, traits...))
}

func register(declaration string, f *function) {
	if template, list, generic := strings.Cut(declaration, " for "); generic {
		for t := range strings.FieldsSeq(list) {
			register(strings.ReplaceAll(template, "T", t), f)
		}
		return
	}
	shared := parseSignature(declaration)
	for name := range strings.FieldsSeq(shared.name) {
		s := *shared
		s.name = name
		if registry[name] == nil {
			registry[name] = &overloads{}
		}
		family := registry[name]
		family.signatures, family.functions = append(family.signatures, &s), append(family.functions, f)
	}
}

func lookup(name string, args []types.Type) *function {
	if family := registry[name]; family != nil {
		if i := match(family.signatures, args); i >= 0 {
			return family.functions[i]
		}
	}
	return nil
}

// function returns what e applies to its operands. It is nil for a leaf, a lazy
// form, and a call that this version does not know.
func (e *Expr) function() *function {
	switch e.Op {
	case OpCall:
		return lookup(e.Name, typesOf(e.Args))
	case OpAny, OpAll:
		return lookup(e.Name, []types.Type{e.Args[0].Type, e.Args[1].Type.Element()})
	case OpCast:
		return castFunction(e)
	case OpField:
		return fieldFunction(e.Name)
	}
	return forms[e.Op]
}

// IsFunction reports whether a scalar or set-returning function has this name.
func IsFunction(name string) bool { return registry[name] != nil || adapters[name] != nil }

// unsupportedFunctions are PostgreSQL's, and are refused as such rather than as unknown.
var unsupportedFunctions = wordSet(`to_number normalize is_normalized unistr setseed timeofday to_ascii convert hashtext
	int4range int8range numrange tsrange tstzrange daterange enum_range enum_first enum_last pg_notify pg_sleep_for pg_sleep_until
	pg_advisory_unlock pg_advisory_unlock_all pg_try_advisory_xact_lock
	txid_current pg_current_xact_id inet_server_addr inet_server_port inet_client_addr inet_client_port pg_postmaster_start_time
	aclexplode acldefault pg_get_functiondef pg_column_size pg_advisory_lock pg_try_advisory_lock pg_advisory_xact_lock
	row_to_json to_tsvector to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery ts_rank ts_rank_cd ts_headline setweight
	array_to_tsvector xmlelement xpath jsonb_set_lax
	jsonb_path_query jsonb_path_query_array jsonb_path_query_first jsonb_path_exists jsonb_path_match @? @@
	jsonb_to_record jsonb_to_recordset jsonb_populate_record jsonb_populate_recordset
	json_to_record json_to_recordset json_populate_record json_populate_recordset`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
