package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"ebb/test/ebbserver"
)

type updatesCommand struct {
	Rows    int `default:"1000000" help:"Rows in the large group. The small one has a hundredth as many."`
	Updates int `default:"999" help:"Updates to time in each."`
}

// groupViews hold one group, of which an update changes little.
var groupViews = [][2]string{
	{"sum", "SELECT k, count(*), sum(v) FROM t GROUP BY k"},
	{"min and max", "SELECT k, min(v), max(v) FROM t GROUP BY k"},
	{"count distinct", "SELECT k, count(DISTINCT v) FROM t GROUP BY k"},
	{"percentile", "SELECT k, percentile_disc(0.5) WITHIN GROUP (ORDER BY v) FROM t GROUP BY k"},
	{"top-n", "SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY v) AS place FROM t) r WHERE place <= 10"},
	{"lag", "SELECT id, lag(v) OVER (PARTITION BY k ORDER BY v) FROM t"},
	{"rows frame", "SELECT id, sum(v) OVER (PARTITION BY k ORDER BY v ROWS 5 PRECEDING) FROM t"},
	{"outer join", "SELECT id, v, name FROM names LEFT JOIN t USING (k)"},
	{"semi join", "SELECT name FROM names WHERE k IN (SELECT k FROM t)"},
}

// Validate is called by kong.
func (c *updatesCommand) Validate() error {
	if c.Updates < 1 || c.Rows < 100*c.Updates {
		return fmt.Errorf("--updates must be from 1 to a hundredth of --rows")
	}
	return nil
}

func (c *updatesCommand) Run(b *bench) error {
	fmt.Printf("median time of a one-row UPDATE, in ms\n%-16s %12d %12d %8s\n", "rows in group", c.Rows/100, c.Rows, "ratio")
	for _, view := range groupViews {
		var ms [2]float64
		for i, rows := range []int{c.Rows / 100, c.Rows} {
			median, err := c.measure(b, view[1], rows)
			if err != nil {
				return fmt.Errorf("%s: %w", view[0], err)
			}
			ms[i] = median.Seconds() * 1000
		}
		fmt.Printf("%-16s %12.2f %12.2f %8.1f\n", view[0], ms[0], ms[1], ms[1]/ms[0])
	}
	return nil
}

// measure moves the group's lowest row to its top, again and again.
func (c *updatesCommand) measure(b *bench, query string, rows int) (median time.Duration, err error) {
	err = b.withEbb(func(_ *ebbserver.Server, conn *pgx.Conn) error {
		for _, sql := range []string{
			"CREATE TABLE t (id int PRIMARY KEY, k int, v int); CREATE TABLE names (k int PRIMARY KEY, name text)",
			"CREATE MATERIALIZED VIEW v AS " + query,
			fmt.Sprintf("INSERT INTO names VALUES (1, 'one'); INSERT INTO t SELECT n, 1, n FROM generate_series(1, %d) n", rows),
			"CHECKPOINT",
		} {
			if _, err := conn.Exec(b.ctx, sql); err != nil {
				return err
			}
		}
		times := make([]time.Duration, c.Updates)
		for i := range times {
			start := time.Now()
			if _, err := conn.Exec(b.ctx, "UPDATE t SET v = v + $1 WHERE id = $2", rows, i+1); err != nil {
				return err
			}
			times[i] = time.Since(start)
		}
		median = medianOf(times, cmp.Compare)
		return nil
	})
	return median, err
}
