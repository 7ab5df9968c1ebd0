package expr

import (
	"bytes"
	"slices"
	"strings"

	"ebb/internal/batch"
	"ebb/sql/types/calendar"
	"ebb/sql/types/decimal"
	"ebb/sql/types/pattern"
)

func init() {
	defineZoned("to_char(T, text) text", formatTimestamps)
	define("to_char(interval, text) text", func(dst []byte, c *call) ([]byte, error) {
		if len(c.bytes(1)) == 0 {
			return nil, errNull
		}
		return pattern.AppendInterval(dst, c.string(1), c.interval(0))
	})
	define("to_char(T, text) text for int4 int8", func(dst []byte, c *call) ([]byte, error) {
		return pattern.AppendNumber(dst, c.string(1), decimal.FromInt(c.word(0)))
	})
	define("to_char(numeric, text) text", func(dst []byte, c *call) ([]byte, error) {
		return pattern.AppendNumber(dst, c.string(1), c.decimal(0))
	})
	define("to_char(T, text) text"+forFloats, func(dst []byte, c *call) ([]byte, error) {
		return pattern.AppendFloat(dst, c.string(1), c.float(0), bitsOf(c.typeOf(0)))
	})

	define("to_timestamp(text, text) timestamptz", func(c *call) (int64, error) {
		return pattern.ParseTimestamp(c.string(0), c.string(1), c.zone())
	}, readsZone)
	define("to_date(text, text) date", func(c *call) (int64, error) { return pattern.ParseDate(c.string(0), c.string(1)) })
}

// formatTimestamps shares the row before's text where that is the same, because a
// stream's times mostly come in order.
func formatTimestamps(c *call) (batch.Vector, error) {
	format := strings.ToUpper(c.string(1))
	wholeSeconds := c.args[1].Len() == 1 && !strings.Contains(format, "MS") && !strings.Contains(format, "US") && !strings.Contains(format, "FF")
	var last, lastSecond int64
	out := c.newResult()
	err := c.fill(&out, func(c *call) (_ int64, err error) {
		second := calendar.FloorDiv(c.word(0), calendar.Second)
		switch {
		case wholeSeconds && last != 0 && second == lastSecond:
			return last, nil
		case len(c.bytes(1)) == 0 || !calendar.IsFinite(c.word(0)):
			return 0, errNull
		}
		start := len(out.Data)
		if out.Data, err = pattern.AppendTimestamp(out.Data, c.string(1), c.word(0), c.zoneOf(0)); err != nil {
			return 0, err
		}
		if text := out.Data[start:]; bytes.HasSuffix(out.Data[:start], text) {
			out.Data, start = out.Data[:start], start-len(text)
		}
		last, lastSecond = batch.Span(start, len(out.Data)), second
		return last, c.checkSize(len(out.Data))
	})
	out.Data = slices.Clip(out.Data)
	return out, err
}
