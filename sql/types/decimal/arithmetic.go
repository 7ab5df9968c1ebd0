package decimal

import (
	"cmp"
	"math/big"
)

// Cmp orders -Infinity, the numbers, Infinity and NaN. Scale plays no part.
func (d Decimal) Cmp(e Decimal) int {
	if !d.IsFinite() || !e.IsFinite() {
		return cmp.Compare(d.rank(), e.rank())
	}
	if d.negative != e.negative {
		return cmp.Compare(d.Sign(), e.Sign())
	}
	if a, b, ok := alignSmall(d, e); ok {
		return a.cmp(b) * (d.Sign() | 1)
	}
	a, b := alignLarge(d, e)
	return a.Cmp(b)
}

func (d Decimal) rank() int { return int(d.form) * d.Sign() }

// alignSmall returns both magnitudes at the larger scale, if they fit.
func alignSmall(d, e Decimal) (a, b uint128, ok bool) {
	a, b, ok = d.small, e.small, d.isSmall() && e.isSmall()
	switch {
	case !ok:
	case d.scale < e.scale:
		a, ok = a.shift(int(e.scale - d.scale))
	case d.scale > e.scale:
		b, ok = b.shift(int(d.scale - e.scale))
	}
	return a, b, ok
}

// alignLarge returns both signed coefficients at the larger scale.
func alignLarge(d, e Decimal) (a, b *big.Int) {
	scale := max(d.Scale(), e.Scale())
	return bigShift(d.Coefficient(), scale-d.Scale()), bigShift(e.Coefficient(), scale-e.Scale())
}

// Add returns d + e, at the larger of their scales.
func (d Decimal) Add(e Decimal) (Decimal, error) {
	scale := max(d.Scale(), e.Scale())
	if a, b, ok := alignSmall(d, e); ok {
		if d.negative != e.negative {
			if a.cmp(b) < 0 {
				return fromSmall(b.sub(a), scale, e.negative), nil
			}
			return fromSmall(a.sub(b), scale, d.negative), nil
		}
		if sum, ok := a.add(b); ok {
			return fromSmall(sum, scale, d.negative), nil
		}
	}
	switch {
	case d.IsNaN() || e.IsNaN() || d.IsInf() && e.IsInf() && d.negative != e.negative:
		return NaN(), nil
	case d.IsInf():
		return d, nil
	case e.IsInf():
		return e, nil
	}
	a, b := alignLarge(d, e)
	return FromBig(a.Add(a, b), scale).checked()
}

// Sub returns d - e, at the larger of their scales.
func (d Decimal) Sub(e Decimal) (Decimal, error) { return d.Add(e.Neg()) }

// Mul returns d × e, at the sum of their scales.
func (d Decimal) Mul(e Decimal) (Decimal, error) {
	scale, negative := d.Scale()+e.Scale(), d.negative != e.negative
	if d.isSmall() && e.isSmall() && scale <= maxScale {
		a, b := d.small, e.small
		if b.hi != 0 {
			a, b = b, a
		}
		if product, ok := a.mul(b.lo); ok && b.hi == 0 {
			return fromSmall(product, scale, negative), nil
		}
	}
	if !d.IsFinite() || !e.IsFinite() {
		if d.IsNaN() || e.IsNaN() || d.isZero() || e.isZero() {
			return NaN(), nil
		}
		return Inf(d.Sign() * e.Sign()), nil
	}
	return fromLarge(new(big.Int).Mul(d.magnitude(), e.magnitude()), scale, negative).Round(min(scale, maxScale))
}

// Div returns d / e, rounded at DivisionScale.
func (d Decimal) Div(e Decimal) (Decimal, error) { return d.divide(e, DivisionScale(d, e), halfUp) }

// DivScale returns d / e, rounded at a scale that must not be negative.
func (d Decimal) DivScale(e Decimal, scale int) (Decimal, error) { return d.divide(e, scale, halfUp) }

// DivTrunc returns the integer part of d / e.
func (d Decimal) DivTrunc(e Decimal) (Decimal, error) { return d.divide(e, 0, towardZero) }

// DivisionScale returns the scale that PostgreSQL gives d / e. It estimates the
// quotient from base-10000 digits, so the scale moves in steps of four.
func DivisionScale(d, e Decimal) int {
	dWeight, dFirst := d.firstGroup()
	eWeight, eFirst := e.firstGroup()
	weight := dWeight - eWeight
	if dFirst <= eFirst {
		weight--
	}
	return inexactScale(weight*groupDigits, max(d.Scale(), e.Scale()))
}

// inexactScale returns the scale of a result near 10^exponent.
func inexactScale(exponent, inputScale int) int {
	return min(max(minSignificant-exponent, inputScale), maxInexactScale)
}

// firstGroup returns d's first base-10000 digit and that digit's power of 10000.
func (d Decimal) firstGroup() (weight int, group uint64) {
	if !d.IsFinite() || d.isZero() {
		return 0, 0
	}
	weight = d.exponent() >> 2
	drop := weight*groupDigits + d.Scale()
	if drop <= 0 {
		return weight, d.small.lo * powers[-drop]
	}
	return weight, d.dropDigits(drop, towardZero).small.lo
}

func (d Decimal) divide(e Decimal, scale int, mode rounding) (Decimal, error) {
	switch {
	case d.IsNaN() || e.IsNaN() || d.IsInf() && e.IsInf():
		return NaN(), nil
	case e.isZero():
		return Decimal{}, errDivisionByZero()
	case d.IsInf():
		return Inf(d.Sign() * e.Sign()), nil
	case e.IsInf():
		return Decimal{}, nil
	}
	shift, negative := scale-d.Scale()+e.Scale(), d.negative != e.negative
	up, down := max(shift, 0), max(-shift, 0)
	if d.isSmall() && e.isSmall() {
		a, aFits := d.small.shift(up)
		b, bFits := e.small.shift(down)
		if aFits && bFits && b.hi == 0 {
			return fromSmall(mode.divideSmall(a, b.lo), scale, negative), nil
		}
	}
	return fromLarge(mode.divideLarge(bigShift(d.magnitude(), up), bigShift(e.magnitude(), down)), scale, negative).checked()
}

// Mod returns the remainder of d / e, which has d's sign.
func (d Decimal) Mod(e Decimal) (Decimal, error) {
	switch {
	case e.isZero() && !d.IsNaN():
		return Decimal{}, errDivisionByZero()
	case !d.IsFinite() || e.IsNaN():
		return NaN(), nil
	case e.IsInf():
		return d, nil
	}
	scale := max(d.Scale(), e.Scale())
	if a, b, ok := alignSmall(d, e); ok && b.hi == 0 {
		_, remainder := a.div(b.lo)
		return fromSmall(uint128{lo: remainder}, scale, d.negative), nil
	}
	a, b := alignLarge(d, e)
	return FromBig(a.Rem(a, b), scale), nil
}

// GCD returns the greatest number that divides both d and e.
func (d Decimal) GCD(e Decimal) (Decimal, error) {
	if !d.IsFinite() || !e.IsFinite() {
		return NaN(), nil
	}
	a, b := alignLarge(d, e)
	return FromBig(a.GCD(nil, nil, a, b), max(d.Scale(), e.Scale())), nil
}

// LCM returns the least positive multiple of both d and e, or zero if either is.
func (d Decimal) LCM(e Decimal) (Decimal, error) {
	divisor, err := d.GCD(e)
	if err != nil || divisor.IsNaN() || divisor.isZero() {
		return divisor, err
	}
	a, b := alignLarge(d, e)
	a.Mul(a.Quo(a, divisor.Coefficient()), b)
	return FromBig(a.Abs(a), divisor.Scale()).checked()
}
