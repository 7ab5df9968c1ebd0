package expr

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"time"

	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

func init() {
	define("version() text", func(dst []byte, c *call) ([]byte, error) {
		version, _ := c.env.Session.Setting("server_version")
		if !strings.Contains(version, "Ebb") {
			version += " (Ebb)"
		}
		return fmt.Appendf(dst, "PostgreSQL %s on %s-%s, 64-bit", version, runtime.GOARCH, runtime.GOOS), nil
	}, needsSession)
	define("current_user() name", func(dst []byte, c *call) ([]byte, error) {
		return append(dst, c.env.Session.User()...), nil
	}, needsSession)
	define("current_database current_catalog() name", func(dst []byte, c *call) ([]byte, error) {
		return append(dst, c.env.Session.Database()...), nil
	}, needsSession)
	define("current_setting(text, missing_ok: bool = false) text", currentSetting, needsSession)
	define("pg_backend_pid() int4", func(c *call) (int64, error) { return int64(c.env.Session.ProcessID()), nil }, needsSession)
	define("pg_sleep(float8) text", sleep, needsSession, volatile)
	define("ebb_advance_clock(interval) timestamptz", func(c *call) (int64, error) {
		return c.env.Session.AdvanceClock(c.value(0))
	}, needsSession, volatile)

	define("pg_typeof(any) regtype", typeOfArgument)
	adapters["pg_typeof"] = func(args []*Expr) (*Expr, error) {
		if len(args) == 1 && args[0].Op == OpConstant {
			return typeOfArgument(args) // before a bare literal is taken for text
		}
		return callOverload("pg_typeof", args)
	}
	define("pg_size_pretty(int8) text", prettySize)
	define("pg_size_pretty(numeric) text", callAs("pg_size_pretty", types.Int8))
	define("num_nulls(any...) int4", func(c *call) (int64, error) { return c.countNulls(), nil }, takesNull)
	define("num_nonnulls(any...) int4", func(c *call) (int64, error) { return int64(len(c.args)) - c.countNulls(), nil }, takesNull)
	define("random() float8", func(*call) (float64, error) { return rand.Float64(), nil }, volatile)

	// The planner guards a scalar subquery with this, given its count of rows.
	define("ebb_at_most_one_row(int8) bool", func(c *call) (bool, error) {
		if c.word(0) > 1 {
			return false, sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
		}
		return true, nil
	})
}

func typeOfArgument(args []*Expr) (*Expr, error) {
	return Constant(types.RegType, types.Value{Word: int64(args[0].Type.OID())}), nil
}

func currentSetting(dst []byte, c *call) ([]byte, error) {
	name := string(c.bytes(0))
	value, ok := c.env.Session.Setting(strings.ToLower(name))
	switch {
	case ok:
		return append(dst, value...), nil
	case c.bool(1):
		return nil, errNull
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name)
}

func sleep(dst []byte, c *call) ([]byte, error) {
	if seconds := c.float(0); seconds > 0 {
		return dst, c.env.Session.Sleep(time.Duration(min(seconds, math.MaxInt32) * float64(time.Second)))
	}
	return dst, nil
}

// prettySize takes the first unit in which the size, rounded, is below 10240.
func prettySize(dst []byte, c *call) ([]byte, error) {
	const limit = 10 << 10
	size, unit := c.word(0), "bytes"
	halves := size / 512
	for _, larger := range []string{"kB", "MB", "GB", "TB", "PB"} {
		if -limit < size && size < limit {
			break
		}
		size, halves, unit = halves/2+halves%2, halves/1024, larger
	}
	return fmt.Appendf(dst, "%d %s", size, unit), nil
}
