package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"ebb/test/ebbserver"
)

type expiryCommand struct {
	Workloads []string `arg:"" optional:"" default:"ttl-agg,ttl-dedup,spill-join" help:"Names of files in bench/workloads that set a state_ttl."`
	Events    int64    `default:"10000000" help:"Events to generate."`
	TTL       string   `name:"ttl" default:"500ms" help:"A TTL that is short beside a run."`
	Runs      int      `default:"5" help:"Runs of each kind, which take turns. The median counts."`

	Loading loading `embed:""`
}

var ttlOption = regexp.MustCompile(`state_ttl = '[^']*'`)

func (c *expiryCommand) Run(b *bench) error {
	workloads, err := b.workloads(c.Workloads)
	if err != nil {
		return err
	}
	data := b.data(dataSpec{events: c.Events})
	const row = "%-12s %11s %14s %16s %13s %6s\n"
	fmt.Printf(row, "workload", "rows", "no TTL rows/s", "expiring rows/s", "keys expired", "kept")
	for _, w := range workloads {
		in, err := data.input(w.reads...)
		if err != nil {
			return err
		}
		var rates [2][]float64
		var expired int64
		for run := range 2 * max(c.Runs, 1) {
			w.ebb = ttlOption.ReplaceAllLiteralString(w.ebb, fmt.Sprintf("state_ttl = '%s'", []string{"never", c.TTL}[run%2]))
			t, err := b.runEbb(w, in, c.Loading)
			if err != nil {
				return err
			}
			rates[run%2], expired = append(rates[run%2], float64(in.rows())/t.seconds), t.expired
		}
		without, with := medianOf(rates[0], cmp.Compare), medianOf(rates[1], cmp.Compare)
		fmt.Printf(row, w.name, humanize.Comma(in.rows()), humanize.Comma(int64(without)), humanize.Comma(int64(with)),
			humanize.Comma(expired), fmt.Sprintf("%.0f%%", 100*with/without))
	}
	return nil
}

// expiringViews hold a key for each row of the stream "events", for a given TTL.
var expiringViews = []struct{ name, query string }{
	{"de-duplication", "SELECT DISTINCT ON (k) k, amount FROM events"},
	{"stream join", "SELECT e.k, e.amount, r.amount AS reply FROM events e JOIN replies r ON r.k = e.k"},
	{"aggregate", "SELECT k, count(*), sum(amount) FROM events GROUP BY k"},
}

const expiringStreams = "CREATE STREAM events (k bigint, amount bigint); CREATE STREAM replies (k bigint, amount bigint);"

func expiringSink(name, query, ttl string) string {
	return fmt.Sprintf("CREATE SINK %s WITH (connector = 'blackhole', state_ttl = '%s') AS %s;", pgx.Identifier{name}.Sanitize(), ttl, query)
}

// addKeys writes n new keys, after so many earlier ones, in no order.
func addKeys(ctx context.Context, conn *pgx.Conn, earlier, n int64) error {
	_, err := conn.Exec(ctx, "INSERT INTO events SELECT i * 2654435761 % 4294967296, 1 FROM generate_series($1::bigint, $2) i", earlier+1, earlier+n)
	return err
}

type levelCommand struct {
	Period time.Duration `default:"10s" help:"The TTL."`
	Rate   int64         `default:"50000" help:"New keys a second."`
}

const levelSummary = `
SELECT sum(entries)::bigint, sum(memory_bytes)::bigint, sum(disk_bytes)::bigint,
       coalesce((SELECT full_size_bytes FROM ebb_checkpoints ORDER BY id DESC LIMIT 1), 0)
FROM ebb_operators`

// Run writes for ten periods and then watches for one more, or a minute.
func (c *levelCommand) Run(b *bench) error {
	return b.withEbb(func(server *ebbserver.Server, conn *pgx.Conn) error {
		schema := expiringStreams
		for _, view := range expiringViews {
			schema += expiringSink(view.name, view.query, fmt.Sprint(c.Period.Milliseconds(), "ms"))
		}
		if _, err := conn.Exec(b.ctx, schema); err != nil {
			return err
		}
		const row, tick = "%8s %8s %11s %12s %12s %12s %12s\n", 100 * time.Millisecond
		fmt.Printf(row, "time", "input", "entries", "in memory", "on disk", "checkpoint", "resident")
		start, writing, keys := time.Now(), 10*c.Period, int64(0)
		for at := tick; at <= writing+max(c.Period, time.Minute); at += tick {
			time.Sleep(time.Until(start.Add(at)))
			if due := int64(min(at, writing).Seconds() * float64(c.Rate)); due > keys {
				if err := addKeys(b.ctx, conn, keys, due-keys); err != nil {
					return err
				}
				keys = due
			}
			if at%c.Period >= tick {
				continue
			}
			var entries, memory, disk, checkpoint int64
			if err := conn.QueryRow(b.ctx, levelSummary).Scan(&entries, &memory, &disk, &checkpoint); err != nil {
				return err
			}
			resident, err := server.RSSBytes()
			if err != nil {
				return err
			}
			size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
			fmt.Printf(row, at, map[bool]string{true: "flowing", false: "stopped"}[at <= writing], humanize.Comma(entries),
				size(memory), size(disk), size(checkpoint), size(resident))
		}
		return nil
	})
}

type avalancheCommand struct {
	Keys int64 `default:"10000000" help:"Keys that fall due together."`
}

// Run freezes the clock, so that every key gets one stamp, and then moves it past
// the TTL while another connection writes one row at a time.
func (c *avalancheCommand) Run(b *bench) error {
	for _, view := range expiringViews {
		err := b.with("--clock", "2030-01-01T00:00:00Z").withEbb(func(server *ebbserver.Server, conn *pgx.Conn) error {
			_, err := conn.Exec(b.ctx, expiringStreams+expiringSink("sink", view.query, "1h"))
			for keys := int64(0); keys < c.Keys && err == nil; keys += 100_000 {
				err = addKeys(b.ctx, conn, keys, min(100_000, c.Keys-keys))
			}
			if err != nil {
				return err
			}
			took, longest, err := fallDue(b.ctx, conn, server.URL())
			var stateMiB, expired int64
			if err == nil {
				err = conn.QueryRow(b.ctx, stateSummary).Scan(&stateMiB, &expired)
			}
			fmt.Printf("%-15s %s keys expired in %.2f s, %s a second; the longest write took %.1f ms\n", view.name,
				humanize.Comma(expired), took.Seconds(), humanize.Comma(int64(float64(expired)/took.Seconds())), longest.Seconds()*1000)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fallDue times the expiry, and the writes during it and the checkpoint after it.
func fallDue(ctx context.Context, conn *pgx.Conn, url string) (took, longestWrite time.Duration, err error) {
	writer, err := pgx.Connect(ctx, url)
	if err != nil {
		return 0, 0, err
	}
	defer writer.Close(ctx)
	if _, err := conn.Exec(ctx, "CHECKPOINT"); err != nil {
		return 0, 0, err
	}
	writing, stop := context.WithCancel(ctx)
	var writes errgroup.Group
	writes.Go(func() error {
		for k := int64(-1); writing.Err() == nil; k-- {
			time.Sleep(time.Millisecond)
			start := time.Now()
			if _, err := writer.Exec(ctx, "INSERT INTO events VALUES ($1, 1)", k); err != nil {
				return err
			}
			longestWrite = max(longestWrite, time.Since(start))
		}
		return nil
	})
	start := time.Now()
	if _, err = conn.Exec(ctx, "SELECT ebb_advance_clock('1 hour')"); err == nil {
		took = time.Since(start)
		_, err = conn.Exec(ctx, "CHECKPOINT")
	}
	stop()
	err = errors.Join(err, writes.Wait())
	return took, longestWrite, err
}
