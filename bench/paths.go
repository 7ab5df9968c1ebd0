package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"ebb/test/ebbserver"
)

type pathsCommand struct {
	Paths  []string  `arg:"" optional:"" help:"Names of paths in bench/paths_list.go. All, if none is given."`
	Scales []float64 `default:"0.1,1,10" help:"Sizes to try, as multiples of each path's usual one."`
	Runs   int       `default:"3" help:"Runs at each size, of which the median counts."`
}

// path is one way into or out of Ebb.
type path struct {
	name string
	// rows is the usual size.
	rows int64
	// prepare readies a new server, and returns what to time.
	prepare func(t *trial) (timed func() error)
	// counted is a query that must then give the trial's rows, if timed has not checked that.
	counted string
}

// trial is one path at one size. After its first failure its methods do nothing.
type trial struct {
	*bench
	conn *pgx.Conn
	url  string
	// rows is the size. A path may lower it to the rows that it really has.
	rows int64
	err  error
}

func (p path) String() string { return p.name }

// Run gives each path a new server at each size, and checks what it leaves behind.
func (c *pathsCommand) Run(b *bench) error {
	chosen := paths
	if len(c.Paths) > 0 {
		chosen = nil
	}
	for _, name := range c.Paths {
		i := slices.IndexFunc(paths, func(p path) bool { return p.name == name })
		if i < 0 {
			return fmt.Errorf("there is no path %q; choose from %v", name, paths)
		}
		chosen = append(chosen, paths[i])
	}
	if err := b.printLimits(int64(slices.Max(c.Scales) * usualEvents)); err != nil {
		return err
	}
	fmt.Println("Growth is the cost of a row at the last size, over that at the one before. A star marks state that did not fit in memory.")
	fmt.Printf("%-20s %10s", "ns a row at", "usual rows")
	for _, scale := range c.Scales {
		fmt.Printf(" %9s ", fmt.Sprint(scale, "x"))
	}
	fmt.Printf(" %7s %12s %6s\n", "growth", "last rows/s", "MiB")
	return eachRow(b, chosen, func(p path) error { return c.measure(b, p) })
}

func (c *pathsCommand) measure(b *bench, p path) error {
	line := fmt.Sprintf("%-20s %10s", p.name, humanize.Comma(p.rows))
	// The sizes take turns, so that a slow spell of the machine falls on all alike.
	bySize := make([][]pathRun, len(c.Scales))
	for range max(c.Runs, 1) {
		for i, scale := range c.Scales {
			run, err := b.timePath(p, max(int64(scale*float64(p.rows)), 1))
			if err != nil {
				return err
			}
			bySize[i] = append(bySize[i], run)
		}
	}
	var before, last pathRun
	for _, runs := range bySize {
		run, star := medianOf(runs, func(a, b pathRun) int { return cmp.Compare(a.rowSeconds, b.rowSeconds) }), " "
		if run.spilled {
			star = "*"
		}
		line += fmt.Sprintf(" %9s%s", humanize.Comma(int64(run.rowSeconds*1e9)), star)
		before, last = last, run
	}
	growth := last.rowSeconds / cmp.Or(before.rowSeconds, last.rowSeconds)
	fmt.Printf("%s %7.2f %12s %6d\n", line, growth, perSecond(1, last.rowSeconds), last.peakBytes>>20)
	return nil
}

// printLimits prints the limits on loading so many events' bids.
func (b *bench) printLimits(events int64) error {
	in, err := b.data(dataSpec{events: max(events, 100)}).input("bid")
	if err != nil {
		return err
	}
	bare, err := b.limits(in, usualLoading)
	if err == nil {
		fmt.Printf("The bare disk takes %s bids a second (%s MB), and a bare split on one core %s.\n",
			perSecond(in.rows(), bare.disk), perSecond(in.bytes(), bare.disk*1e6), perSecond(in.rows(), bare.split))
	}
	return err
}

// pathRun is what a trial cost.
type pathRun struct {
	rowSeconds float64
	peakBytes  int64
	spilled    bool
}

func (b *bench) timePath(p path, rows int64) (run pathRun, err error) {
	err = b.withEbb(func(server *ebbserver.Server, conn *pgx.Conn) error {
		b := *b
		var stop context.CancelFunc
		b.ctx, stop = context.WithCancel(b.ctx)
		defer stop()
		t := &trial{bench: &b, conn: conn, url: server.URL(), rows: rows}
		t.exec(createStreams)
		timed := p.prepare(t)
		if t.exec("CHECKPOINT"); t.err != nil {
			return t.err
		}
		start := time.Now()
		t.fail(timed())
		run.rowSeconds = time.Since(start).Seconds() / float64(t.rows)
		t.fail(conn.QueryRow(b.ctx, "SELECT cache_misses > 0 FROM ebb_server").Scan(&run.spilled))
		if p.counted != "" {
			t.expect(p.counted, t.rows)
		}
		run.peakBytes, err = server.PeakRSSBytes()
		t.fail(err)
		return t.err
	})
	return run, err
}

func (t *trial) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *trial) exec(sql string, args ...any) {
	if t.err == nil {
		_, t.err = t.conn.Exec(t.ctx, sql, args...)
	}
}

func (t *trial) expect(query string, want int64, args ...any) {
	var got int64
	if t.err == nil {
		t.err = t.conn.QueryRow(t.ctx, query, args...).Scan(&got)
	}
	if t.err == nil && got != want {
		t.err = fmt.Errorf("%s gave %d, not %d", query, got, want)
	}
}

// connect opens a further connection, which ends with the trial.
func (t *trial) connect() *pgx.Conn {
	conn, err := pgx.Connect(t.ctx, t.url)
	if t.fail(err); err == nil {
		context.AfterFunc(t.ctx, func() { conn.PgConn().Conn().Close() })
	}
	return conn
}

// copyIn returns a load of a generated table, as the workloads are loaded.
func (t *trial) copyIn(table string) func() error {
	in, err := t.data(dataSpec{events: t.rows}).input(table)
	var load func() error
	if err == nil {
		t.rows = in.rows()
		t.fail(in.readThrough())
		load, err = prepareLoad(t.ctx, t.url, in, usualLoading)
	}
	if t.fail(err); err != nil {
		return func() error { return err }
	}
	return load
}

// inBatches returns a run of one statement for each row, a thousand to a commit.
func (t *trial) inBatches(sql string, args func(row int64) []any) func() error {
	return func() error {
		for first := int64(0); first < t.rows; first += 1000 {
			var batch pgx.Batch
			for row := first; row < min(first+1000, t.rows); row++ {
				batch.Queue(sql, args(row)...)
			}
			if err := t.conn.SendBatch(t.ctx, &batch).Close(); err != nil {
				return err
			}
		}
		return nil
	}
}

// numbered joins n copies of a text, with each # replaced by the copy's number.
func numbered(n int, text, separator string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return strings.Join(copies, separator)
}
