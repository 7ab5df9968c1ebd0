package expr

import (
	"math"
	"math/big"

	"ebb/sql/sqlerr"
	"ebb/sql/types"
	"ebb/sql/types/decimal"
)

const radiansPerDegree = math.Pi / 180

func init() {
	define("ceil ceiling(float8) float8", onFloat(math.Ceil))
	define("floor(float8) float8", onFloat(math.Floor))
	define("round(float8) float8", onFloat(math.RoundToEven))
	define("trunc(float8) float8", onFloat(math.Trunc))
	define("sign(float8) float8", onFloat(func(x float64) float64 { return float64(bit(x > 0) - bit(x < 0)) }))
	define("cbrt ||/(float8) float8", onFloat(math.Cbrt))
	define("sqrt |/(float8) float8", squareRoot)
	define("exp(float8) float8", func(c *call) (float64, error) {
		infinite := math.IsInf(c.float(0), 0)
		return checkFloat(math.Exp(c.float(0)), infinite, infinite)
	})
	define("ln(float8) float8", logarithm(ln))
	define("log log10(float8) float8", logarithm(log10))
	define("^ pow power(float8, float8) float8", power)

	define("pi() float8", func(*call) (float64, error) { return math.Pi, nil })
	define("degrees(float8) float8", func(c *call) (float64, error) {
		return checkFloat(c.float(0)/radiansPerDegree, math.IsInf(c.float(0), 0), true)
	})
	define("radians(float8) float8", onFloat(func(x float64) float64 { return x * radiansPerDegree }))
	for name, f := range map[string]func(float64) float64{
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "cot": func(x float64) float64 { return 1 / math.Tan(x) },
		"asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "asinh": math.Asinh, "acosh": math.Acosh, "atanh": math.Atanh,
		"sind": sineOfDegrees, "cosd": cosineOfDegrees,
		"tand":  func(x float64) float64 { return sineOfDegrees(x)/cosineOfDegrees(x) + 0 },
		"cotd":  func(x float64) float64 { return cosineOfDegrees(x)/sineOfDegrees(x) + 0 },
		"asind": func(x float64) float64 { return toDegrees(math.Asin(x)) },
		"acosd": func(x float64) float64 { return toDegrees(math.Acos(x)) },
		"atand": func(x float64) float64 { return toDegrees(math.Atan(x)) },
	} {
		define(name+"(float8) float8", onFloat(f))
	}
	define("atan2(float8, float8) float8", func(c *call) (float64, error) { return math.Atan2(c.float(0), c.float(1)), nil })
	define("atan2d(float8, float8) float8", func(c *call) (float64, error) { return toDegrees(math.Atan2(c.float(0), c.float(1))), nil })

	define("ceil ceiling(numeric) numeric", onDecimal(decimal.Decimal.Ceil))
	define("floor(numeric) numeric", onDecimal(decimal.Decimal.Floor))
	define("round(numeric, int4 = 0) numeric", toScale(decimal.Decimal.Round))
	define("trunc(numeric, int4 = 0) numeric", toScale(decimal.Decimal.Trunc))
	define("sign(numeric) numeric", onDecimal(func(d decimal.Decimal) (decimal.Decimal, error) {
		if d.IsNaN() {
			return d, nil
		}
		return decimal.FromInt(int64(d.Sign())), nil
	}))
	define("sqrt(numeric) numeric", onDecimal(decimal.Decimal.Sqrt))
	define("exp(numeric) numeric", onDecimal(decimal.Decimal.Exp))
	define("ln(numeric) numeric", onDecimal(decimal.Decimal.Ln))
	define("log log10(numeric) numeric", onDecimal(func(d decimal.Decimal) (decimal.Decimal, error) { return d.Log(decimal.FromInt(10)) }))
	define("log(numeric, numeric) numeric", onTwoDecimals(func(base, d decimal.Decimal) (decimal.Decimal, error) { return d.Log(base) }))
	define("^ pow power(numeric, numeric) numeric", onTwoDecimals(decimal.Decimal.Pow))
	define("div(numeric, numeric) numeric", onTwoDecimals(decimal.Decimal.DivTrunc))
	define("trim_scale(numeric) numeric", func(dst []byte, c *call) ([]byte, error) { return c.decimal(0).TrimScale().Encode(dst), nil })
	define("scale(numeric) int4", func(c *call) (int64, error) { return scaleOf(c.decimal(0)) })
	define("min_scale(numeric) int4", func(c *call) (int64, error) { return scaleOf(c.decimal(0).TrimScale()) })
	define("factorial(int8) numeric", factorial)

	define("gcd(T, T) T for int4 int8", func(c *call) (int64, error) { return c.absInteger(commonDivisor(c.word(0), c.word(1))) })
	define("lcm(T, T) T for int4 int8", leastCommonMultiple)
	define("gcd(numeric, numeric) numeric", onTwoDecimals(decimal.Decimal.GCD))
	define("lcm(numeric, numeric) numeric", onTwoDecimals(decimal.Decimal.LCM))
	define("width_bucket(float8, float8, float8, int4) int4", floatBucket)
	define("width_bucket(numeric, numeric, numeric, int4) int4", decimalBucket)
	define("width_bucket(anycompatible, anycompatiblearray) int4", thresholdBucket)
}

// onFloat makes a body of f, which returns NaN outside its domain.
func onFloat(f func(float64) float64) func(*call) (float64, error) {
	return func(c *call) (float64, error) {
		result := f(c.float(0))
		if math.IsNaN(result) && !math.IsNaN(c.float(0)) {
			return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")
		}
		return result, nil
	}
}

func squareRoot(c *call) (float64, error) {
	if c.float(0) < 0 {
		return 0, sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	}
	return math.Sqrt(c.float(0)), nil
}

func logarithm(f func(float64) float64) func(*call) (float64, error) {
	return func(c *call) (float64, error) {
		switch x := c.float(0); {
		case x == 0:
			return 0, sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
		case x < 0:
			return 0, sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
		}
		return f(c.float(0)), nil
	}
}

// log10 is exact at the powers of ten, where math.Log10 is not.
func log10(x float64) float64 {
	result := ln(x) * (1 / math.Ln10)
	if whole := math.Round(result); math.Abs(whole) < 400 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

func power(c *call) (float64, error) {
	x, y := c.float(0), c.float(1)
	switch {
	case x == 0 && y < 0:
		return 0, sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	case x < 0 && y != math.Floor(y) && !math.IsNaN(y):
		return 0, sqlerr.New(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
	case x == 10 && y == math.Floor(y) && math.Abs(y) <= 308:
		return math.Pow10(int(y)), nil
	}
	infinite := math.IsInf(x, 0) || math.IsInf(y, 0)
	return checkFloat(pow(x, y), infinite, infinite || x == 0)
}

// sineOfDegrees is exact where the result is 0, 1/2 or 1, give or take the sign.
func sineOfDegrees(x float64) float64 {
	if x = math.Remainder(x, 360); math.Abs(x) > 90 {
		x = math.Copysign(180, x) - x
	}
	if math.Abs(x) == 30 {
		return x / 60
	}
	return math.Sin(x * radiansPerDegree)
}

func cosineOfDegrees(x float64) float64 { return sineOfDegrees(90 - math.Abs(math.Remainder(x, 360))) }

// toDegrees is exact at the multiples of 15 degrees.
func toDegrees(radians float64) float64 {
	degrees := radians / radiansPerDegree
	if round := 15 * math.Round(degrees/15); math.Abs(degrees-round) < 3e-16*math.Abs(round) {
		return round
	}
	return degrees
}

func toScale(f func(decimal.Decimal, int) (decimal.Decimal, error)) func([]byte, *call) ([]byte, error) {
	return func(dst []byte, c *call) ([]byte, error) {
		result, err := f(c.decimal(0), c.int(1))
		return result.Encode(dst), err
	}
}

func scaleOf(d decimal.Decimal) (int64, error) {
	if !d.IsFinite() {
		return 0, errNull
	}
	return int64(d.Scale()), nil
}

// maxFactorial is the last whose result fits a numeric.
const maxFactorial = 32177

func factorial(dst []byte, c *call) ([]byte, error) {
	switch n := c.word(0); {
	case n < 0:
		return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	case n > maxFactorial:
		return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	}
	return decimal.FromBig(new(big.Int).MulRange(1, c.word(0)), 0).Encode(dst), nil
}

// commonDivisor returns the greatest one, with either sign.
func commonDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func leastCommonMultiple(c *call) (int64, error) {
	a, b := c.word(0), c.word(1)
	if a == 0 || b == 0 {
		return 0, nil
	}
	product, fits := multiplyWords(a/commonDivisor(a, b), b)
	if !fits {
		return 0, types.OutOfRange(c.result)
	}
	return c.absInteger(product)
}

// bucket does what width_bucket's overloads share. They compare the operand and
// the bounds, and place an operand that lies between them, counting from 0.
func (c *call) bucket(hasNaN, finiteBounds bool, place func() (int64, error)) (int64, error) {
	compare := func(a, b int) int { return types.Compare(c.typeOf(0), c.value(a), c.value(b)) }
	count, direction := c.word(3), compare(2, 1)
	var problem string
	switch {
	case count <= 0:
		problem = "count must be greater than zero"
	case hasNaN:
		problem = "operand, lower bound, and upper bound cannot be NaN"
	case !finiteBounds:
		problem = "lower and upper bounds must be finite"
	case direction == 0:
		problem = "lower bound cannot equal upper bound"
	case compare(0, 1)*direction < 0:
		return 0, nil
	case compare(0, 2)*direction >= 0:
		return c.fitInteger(count + 1)
	default:
		index, err := place()
		return min(index+1, count), err
	}
	return 0, sqlerr.New(sqlerr.InvalidArgumentForWidthBucket, "%s", problem)
}

func floatBucket(c *call) (int64, error) {
	x, low, high := c.float(0), c.float(1), c.float(2)
	return c.bucket(math.IsNaN(x) || math.IsNaN(low) || math.IsNaN(high), !math.IsInf(low, 0) && !math.IsInf(high, 0), func() (int64, error) {
		return c.roundToInteger(math.Floor(float64(c.word(3)) * (x - low) / (high - low)))
	})
}

func decimalBucket(c *call) (int64, error) {
	x, low, high := c.decimal(0), c.decimal(1), c.decimal(2)
	return c.bucket(x.IsNaN() || low.IsNaN() || high.IsNaN(), low.IsFinite() && high.IsFinite(), func() (int64, error) {
		width, err := high.Sub(low)
		if err == nil {
			x, err = x.Sub(low)
		}
		if err == nil {
			x, err = x.Mul(decimal.FromInt(c.word(3)))
		}
		if err == nil {
			x, err = x.DivTrunc(width)
		}
		if err != nil {
			return 0, err
		}
		return x.Int(32)
	})
}

func thresholdBucket(c *call) (passed int64, err error) {
	for threshold := range types.Elements(c.typeOf(1), c.bytes(1)) {
		if threshold.Null {
			return 0, sqlerr.New(sqlerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
		}
		passed += bit(types.Compare(c.typeOf(0), threshold, c.value(0)) <= 0)
	}
	return passed, nil
}
