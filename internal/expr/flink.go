package expr

import (
	"slices"
	"strings"

	"ebb/sql"
	"ebb/sql/types"
)

// flinkPrefix starts the name of each function, operator and aggregate that has
// Flink's meaning where that is not PostgreSQL's.
const flinkPrefix = "flink_"

// An adapter makes a call from its arguments as they were written, for a result
// whose type follows from their modifiers or their constant values. It may call
// the overloads of its own name.
type adapter func(args []*Expr) (*Expr, error)

var adapters = map[string]adapter{}

// defineFlink is define for the Flink dialect.
func defineFlink[B body](declaration string, code B, traits ...trait) {
	names, rest, _ := strings.Cut(declaration, "(")
	define(flinkPrefix+strings.ReplaceAll(names, " ", " "+flinkPrefix)+"("+rest, code, traits...)
}

// adapt declares calls of the Flink dialect that take from least to most arguments.
func adapt(names string, least, most int, build func(name string, args []*Expr) (*Expr, error)) {
	for name := range strings.FieldsSeq(names) {
		adapters[flinkPrefix+name] = func(args []*Expr) (*Expr, error) {
			if len(args) < least || len(args) > most {
				return nil, noOverload(name, baseTypesOf(args))
			}
			return build(name, args)
		}
	}
}

// NameIn returns the name under which a function, an operator or an aggregate has
// the meaning that a dialect gives it.
func NameIn(dialect sql.Dialect, name string) string {
	if own := flinkPrefix + name; dialect == sql.Flink && (IsFunction(own) || IsAggregate(own)) {
		return own
	}
	return name
}

// flinkCall calls an overload that defineFlink has declared.
func flinkCall(name string, args ...*Expr) (*Expr, error) {
	return callOverload(flinkPrefix+name, args)
}

// withPattern has calls whose second argument is a constant pattern fail at once if that
// is bad, and not later for each row of a view.
func withPattern[T any](names string, parse func(pattern, options string) (T, error)) {
	adapt(names, 0, maxArguments, func(name string, args []*Expr) (*Expr, error) {
		e, err := flinkCall(name, args...)
		if err != nil {
			return nil, err
		}
		return e, checkPattern(e, parse)
	})
}

func checkPattern[T any](e *Expr, parse func(pattern, options string) (T, error)) (err error) {
	if len(e.Args) > 1 && e.Args[1].Op == OpConstant && !e.Args[1].Value.Null {
		_, err = parse(string(e.Args[1].Value.Bytes), "")
	}
	return err
}

// typed returns e as of type t, which must be true of all its values.
func typed(e *Expr, t types.Type) *Expr {
	if e.Op != OpCall && e.Op != OpConstant {
		return e
	}
	relabelled := *e
	relabelled.Type = t
	return &relabelled
}

func init() {
	adapt("case", 1, 1, func(_ string, args []*Expr) (*Expr, error) { return withOneScale(args[0]) })
	adapt("coalesce ifnull", 1, maxArguments, func(_ string, args []*Expr) (*Expr, error) {
		e, err := Coalesce(args...)
		if err != nil {
			return nil, err
		}
		return withOneScale(e)
	})
	adapt("if", 3, 3, func(_ string, args []*Expr) (*Expr, error) {
		e, err := Condition("IF", args[0])
		if err == nil {
			e, err = Case([]*Expr{e}, args[1:2], args[2])
		}
		if err != nil {
			return nil, err
		}
		return withOneScale(e)
	})
	adapt("greatest least", 1, maxArguments, strictExtreme)
	defineFlink("greatest(anycompatible...) anycompatible", extreme(+1), neverFails)
	defineFlink("least(anycompatible...) anycompatible", extreme(-1), neverFails)

	adapt("array_contains", 2, 2, func(_ string, args []*Expr) (*Expr, error) {
		position, err := Call(flinkPrefix+"array_position", args...)
		if err != nil {
			return nil, err
		}
		return Call(">", position, Integer(0))
	})
	defineFlink("array_position(anycompatiblearray, anycompatible) int4", func(c *call) (int64, error) {
		return findElement(c.typeOf(1), c.bytes(0), c.value(1), 1), nil
	})
	for flink, own := range map[string]string{
		"array_join": "array_to_string", "startswith": "starts_with", "instr": "strpos", "rand": "random",
		"current_timestamp": "now", "current_row_timestamp": "now", "current_time": "localtime",
	} {
		adapt(flink, 0, maxArguments, func(_ string, args []*Expr) (*Expr, error) { return Call(own, args...) })
	}
	for name := range strings.FieldsSeq(`collect current_watermark source_watermark element map_keys map_values map_entries
		map_from_arrays str_to_map json_query json_object json_array json_string json_objectagg json_arrayagg json_quote
		json_unquote encode decode typeof percentile array_distinct array_sort array_union array_slice array_reverse
		array_max array_min array_prepend regexp_count regexp_instr regexp_substr regexp_extract_all printf url_encode url_decode
		array_concat array_except array_intersect map_union sha2 unhex elt e rand_integer grouping_id group_id`) {
		adapt(name, 0, maxArguments, func(name string, _ []*Expr) (*Expr, error) { return nil, unsupportedInFlink(name) })
	}
}

// strictExtreme is NULL if any argument is.
func strictExtreme(name string, args []*Expr) (*Expr, error) {
	e, err := flinkCall(name, args...)
	if err != nil {
		return nil, err
	}
	if t, ok := commonDecimal(e.Args); ok && e.Type == types.Numeric {
		return flinkCast(e, t)
	}
	return e, nil
}

// withOneScale gives the result of a CASE or a COALESCE of decimals the type that
// holds each of its choices.
func withOneScale(e *Expr) (*Expr, error) {
	choices := e.Args
	switch {
	case e.Type != types.Numeric:
		return e, nil
	case e.Op == OpCase:
		choices = slices.Clone(e.Args[len(e.Args)-1:])
		for i := 1; i < len(e.Args); i += 2 {
			choices = append(choices, e.Args[i])
		}
	case e.Op != OpCoalesce:
		return e, nil
	}
	if t, ok := commonDecimal(choices); ok {
		return flinkCast(e, t)
	}
	return e, nil
}
