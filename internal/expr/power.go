package expr

import "math"

// pow is math.Pow, corrected to round as the C library nearly always does. Go's can be several
// places off, and makes 8 to the power of a third less than 2.
func pow(x, y float64) float64 {
	guess := math.Pow(x, y)
	if x > 0 && x < leastNormal {
		guess = math.Exp(y * ln(x))
	}
	if size := math.Abs(guess); y == 2 || y == 0 || math.Abs(x) == 1 || !(size >= leastNormal && size <= math.MaxFloat64) {
		return guess
	}
	off := logWide(math.Abs(x)).times(wide{y, 0}).plus(logWide(math.Abs(guess)).times(wide{-1, 0}))
	return math.FMA(guess, math.Expm1(off.high), guess)
}

const leastNormal = 0x1p-1022

// ln is math.Log, which on some processors is wrong below leastNormal.
func ln(x float64) float64 {
	if x > 0 && x < leastNormal {
		return logWide(x).high
	}
	return math.Log(x)
}

// wide is a number with twice the precision of a float: the sum of one and a far smaller one.
type wide struct{ high, low float64 }

// exactSum loses nothing of a + b.
func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a wide) plus(b wide) wide {
	sum := exactSum(a.high, b.high)
	return exactSum(sum.high, sum.low+a.low+b.low)
}

func (a wide) times(b wide) wide {
	product := float64(a.high * b.high) // the conversion keeps it from being fused
	return exactSum(product, math.FMA(a.high, b.high, -product)+a.high*b.low+a.low*b.high)
}

func quotient(a float64, b wide) wide {
	q := a / b.high
	return wide{q, (math.FMA(-q, b.high, a) - q*b.low) / b.high}
}

// logWide sums ln m = 2s (1 + s²/3 + s⁴/5 + ...), where s = (m-1)/(m+1) and m is near 1.
func logWide(x float64) wide {
	const terms, wideTerms = 16, 4
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = 2*m, exponent-1
	}
	s := quotient(m-1, exactSum(m, 1))
	square, series := s.times(s), wide{}
	for k := terms - 1; k >= wideTerms; k-- {
		series.high = series.high*square.high + 1/float64(2*k+1)
	}
	for k := wideTerms - 1; k >= 0; k-- {
		series = series.times(square).plus(quotient(1, wide{float64(2*k + 1), 0}))
	}
	ln2 := wide{math.Ln2, 2.3190468138462996e-17}
	return ln2.times(wide{float64(exponent), 0}).plus(series.times(wide{2 * s.high, 2 * s.low}))
}
