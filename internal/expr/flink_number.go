package expr

import (
	"math"
	"strconv"
	"strings"

	"ebb/internal/batch"
	"ebb/sql/types"
	"ebb/sql/types/decimal"
)

// Flink's integers wrap around, its floats become infinite or NaN, and each of its
// decimals has a precision and a scale that follow from those of the operands.

const maxFlinkPrecision = 38

func init() {
	adapt("+ - * / %", 1, 2, flinkArithmetic)
	adapt("mod", 2, 2, func(_ string, args []*Expr) (*Expr, error) { return flinkArithmetic("%", args) })
	for _, operator := range []byte("+-*") {
		defineFlink(string(operator)+"(T, T) T"+forIntegers, wrappingArithmetic(operator), neverFails)
	}
	for name, f := range map[string]func(x, y float64) float64{
		"+": func(x, y float64) float64 { return x + y }, "-": func(x, y float64) float64 { return x - y },
		"*": func(x, y float64) float64 { return x * y }, "/": func(x, y float64) float64 { return x / y },
	} {
		defineFlink(name+"(float8, float8) float8", func(c *call) (float64, error) { return f(c.float(0), c.float(1)), nil }, neverFails)
		defineFlink(name+"(float4, float4) float4", func(c *call) (float64, error) {
			return float64(float32(f(c.float(0), c.float(1)))), nil
		}, neverFails)
	}
	defineFlink("/(numeric, numeric) numeric", func(c *call) (batch.Vector, error) {
		return onTwoDecimals(func(x, y decimal.Decimal) (decimal.Decimal, error) { return x.DivScale(y, int(c.result.Scale)) })(c)
	}, takesIntegers)

	adapt("round truncate", 1, 2, flinkRound)
	adapt("abs sign", 1, 1, func(name string, args []*Expr) (*Expr, error) {
		e, err := Call(name, args...)
		if t, ok := decimalType(args[0]); err == nil && ok {
			return flinkCast(e, pick(isInteger(args[0].Type), args[0].Type, t))
		}
		return e, err
	})
	for names, f := range map[string]func(float64) float64{
		"sqrt": math.Sqrt, "exp": math.Exp, "ln log": ln, "log2": math.Log2, "log10": log10, "asin": math.Asin, "acos": math.Acos,
	} {
		defineFlink(names+"(float8) float8", func(c *call) (float64, error) { return f(c.float(0)), nil }, neverFails)
	}
	defineFlink("log(float8, float8) float8", func(c *call) (float64, error) { return ln(c.float(1)) / ln(c.float(0)), nil }, neverFails)
	defineFlink("power(float8, float8) float8", func(c *call) (float64, error) { return pow(c.float(0), c.float(1)), nil }, neverFails)
	defineFlink("bin(int8) text", func(dst []byte, c *call) ([]byte, error) { return strconv.AppendUint(dst, uint64(c.word(0)), 2), nil })
	defineFlink("hex(int8) text", func(dst []byte, c *call) ([]byte, error) {
		return append(dst, strings.ToUpper(strconv.FormatUint(uint64(c.word(0)), 16))...), nil
	})
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func wrappingArithmetic(operator byte) kernel {
	return func(c *call) (batch.Vector, error) {
		o, out := c.operands()
		xs, ys, words := o.xs, o.ys, out.Words
		switch operator {
		case '+':
			for i := range words {
				words[i] = wrapInteger(xs[i&o.xMask]+ys[i&o.yMask], o.spare)
			}
		case '-':
			for i := range words {
				words[i] = wrapInteger(xs[i&o.xMask]-ys[i&o.yMask], o.spare)
			}
		default:
			for i := range words {
				words[i] = wrapInteger(xs[i&o.xMask]*ys[i&o.yMask], o.spare)
			}
		}
		return out, nil
	}
}

func flinkArithmetic(name string, args []*Expr) (*Expr, error) {
	e, err := Call(name, args...)
	switch {
	case err != nil:
		return nil, err
	case len(args) == 1:
		return typed(e, pick(e.Type == args[0].Type.Base(), args[0].Type, e.Type)), nil
	case e.Type == types.Numeric:
		return decimalArithmetic(e, args[0], args[1])
	case isInstant(e.Type):
		return keepTimeType(e, args)
	case !isNumber(e.Type) || !isNumber(e.Args[0].Type) || name == "%" || name == "/" && isInteger(e.Type):
		return e, nil
	}
	return flinkCall(name, e.Args...)
}

// decimalType returns the decimal type that Flink gives a number, if that is known.
func decimalType(e *Expr) (types.Type, bool) {
	switch t := e.Type; {
	case t.Array:
	case isInteger(t):
		return decimalOf(map[types.Kind]int{types.KindInt2: 5, types.KindInt4: 10, types.KindInt8: 19}[t.Kind], 0), true
	case t.Kind != types.KindNumeric:
	case t.Limited:
		return t, t.Precision <= maxFlinkPrecision && t.Scale >= 0
	case e.Op == OpCast:
		return decimalType(e.Args[0])
	case e.Op == OpConstant && !e.Value.Null:
		d := decimal.Decode(e.Value.Bytes)
		digits := len(strings.ReplaceAll(d.Abs().String(), ".", ""))
		return decimalOf(digits, d.Scale()), d.IsFinite() && digits <= maxFlinkPrecision
	}
	return types.Numeric, false
}

// decimalOf gives up digits of the fraction, down to six, to stay within Flink's precision.
func decimalOf(precision, scale int) types.Type {
	if precision > maxFlinkPrecision {
		precision, scale = maxFlinkPrecision, max(maxFlinkPrecision-(precision-scale), min(scale, 6))
	}
	return types.Type{Kind: types.KindNumeric, Limited: true, Precision: int32(precision), Scale: int16(scale)}
}

// digitsOf returns a decimal type's digits before its point, and after it.
func digitsOf(t types.Type) (whole, scale int) { return int(t.Precision) - int(t.Scale), int(t.Scale) }

func commonDecimal(list []*Expr) (types.Type, bool) {
	whole, scale := 1, 0
	for _, e := range list {
		t, ok := decimalType(e)
		if !ok && !e.isNull() {
			return t, false
		}
		w, s := digitsOf(t)
		whole, scale = max(whole, w), max(scale, s)
	}
	return decimalOf(whole+scale, scale), true
}

// decimalArithmetic types e, which is PostgreSQL's operation on x and y.
func decimalArithmetic(e, x, y *Expr) (*Expr, error) {
	xType, xKnown := decimalType(x)
	yType, yKnown := decimalType(y)
	if !xKnown || !yKnown {
		return e, nil
	}
	xWhole, xScale := digitsOf(xType)
	yWhole, yScale := digitsOf(yType)
	whole, scale := max(xWhole, yWhole)+1, max(xScale, yScale)
	switch e.Name {
	case "*":
		whole, scale = xWhole+yWhole+1, xScale+yScale
	case "%":
		whole = min(xWhole, yWhole)
	case "/":
		whole, scale = xWhole+yScale, max(6, xScale+int(yType.Precision)+1)
		e = &Expr{Op: OpCall, Name: flinkPrefix + "/", Type: decimalOf(whole+scale, scale), Args: e.Args}
	}
	t := decimalOf(whole+scale, scale)
	if whole+scale <= maxFlinkPrecision {
		return typed(e, t), nil
	}
	return flinkConversion("cast", e, t), nil
}

// flinkRound rounds halves away from zero, and keeps the kind of number that it is given.
func flinkRound(name string, args []*Expr) (*Expr, error) {
	x, places := args[0], Integer(0)
	if len(args) == 2 {
		places = args[1]
	}
	exact, err := pick(x.Type.IsFloat(), flinkCast, coerceArgument)(x, types.Numeric)
	if err != nil {
		return nil, err
	}
	e, err := Call(pick(name == "round", name, "trunc"), exact, places)
	if err != nil {
		return nil, err
	}
	t, known := decimalType(x)
	switch whole, scale := digitsOf(t); {
	case x.Type.IsWord():
		return flinkCast(e, x.Type)
	case !known:
		return e, nil
	case places.Op == OpConstant && places.Value.Word < int64(scale):
		scale = int(max(places.Value.Word, 0))
		t = decimalOf(whole+1+scale, scale)
	}
	return flinkCast(e, t)
}

// flinkFloor is FLOOR or CEIL of a number.
func flinkFloor(name string, x *Expr) (*Expr, error) {
	if isInteger(x.Type) {
		return x, nil
	}
	e, err := Call(name, x)
	if t, ok := decimalType(x); err == nil && ok {
		return typed(e, decimalOf(int(t.Precision)+1, 0)), nil
	}
	return e, err
}
