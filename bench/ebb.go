package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"ebb/test/ebbserver"
)

//go:embed streams.sql
var createStreams string

// endOfInput closes every window, as the end of a file does in Flink.
const endOfInput = `
ALTER STREAM person SET WATERMARK TO '2025-12-31';
ALTER STREAM auction SET WATERMARK TO '2025-12-31';
ALTER STREAM bid SET WATERMARK TO '2025-12-31'`

const stateSummary = `SELECT coalesce(sum(memory_bytes), 0)::bigint >> 20, coalesce(sum(expired), 0)::bigint FROM ebb_operators`

// with returns b with further flags for Ebb.
func (b *bench) with(flags ...string) *bench {
	changed := *b
	changed.ebbFlags = slices.Concat(flags, b.ebbFlags)
	return &changed
}

// digest stands for a multiset of rows: their number, and the wrapping sum of their hashes.
type digest struct{ rows, checksum int64 }

// ebbRun is what one run cost and gave.
type ebbRun struct {
	// loadSeconds is the part of seconds before the closing checkpoint.
	seconds, loadSeconds float64
	peakMiB              int64
	// checkpoints counts those that Ebb took by itself.
	checkpoints int64
	result      digest
	// What its operators held at the end, and had let expire.
	stateMiB, expired int64
}

// medianOf sorts values and returns the middle one.
func medianOf[T any](values []T, compare func(a, b T) int) T {
	slices.SortFunc(values, compare)
	return values[len(values)/2]
}

// medianRun returns the run of median time, with the highest memory of any. All must have one result.
func medianRun(runs []ebbRun) (ebbRun, error) {
	median := medianOf(runs, func(a, b ebbRun) int { return cmp.Compare(a.seconds, b.seconds) })
	for _, run := range runs {
		if run.result != median.result {
			return median, fmt.Errorf("one run gave %+v, and another %+v", median.result, run.result)
		}
		median.peakMiB = max(median.peakMiB, run.peakMiB)
	}
	return median, nil
}

// withEbb runs a job against a new server.
func (b *bench) withEbb(job func(*ebbserver.Server, *pgx.Conn) error) error {
	server, err := ebbserver.Start(b.binary, b.ebbFlags...)
	if err != nil {
		return err
	}
	defer server.Close()
	conn, err := pgx.Connect(b.ctx, server.URL())
	if err != nil {
		return err
	}
	defer conn.Close(b.ctx)
	if err := job(server, conn); err != nil {
		return fmt.Errorf("%w\n%s", err, server.Log())
	}
	return server.Stop() // rather than killing it, so that --cpu-profile is written
}

// usualLoading has the flags' defaults.
var usualLoading = loading{Connections: 5, CommitKiB: 4096}

// Validate is called by kong.
func (how loading) Validate() error {
	if how.Connections < 1 || how.CommitKiB < 1 {
		return errors.New("--connections and --commit-kib must be at least 1")
	}
	return nil
}

// prepareLoad connects, and returns the load itself. The connections end with ctx.
func prepareLoad(ctx context.Context, url string, in input, how loading) (func() error, error) {
	var loaders []*loader
	for range how.Connections {
		l, err := newLoader(ctx, url, in)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, l.close)
		loaders = append(loaders, l)
	}
	commits := in.cut(how.CommitKiB << 10)
	return func() error { return load(ctx, loaders, commits) }, nil
}

// runEbb times a workload on a new server.
func (b *bench) runEbb(w workload, in input, how loading) (run ebbRun, err error) {
	if err := in.readThrough(); err != nil {
		return run, err
	}
	err = b.withEbb(func(server *ebbserver.Server, conn *pgx.Conn) error {
		run, err = b.timeLoad(server, conn, w, in, how)
		return err
	})
	return run, err
}

// timeLoad creates a workload, and times it from the first COPY on.
func (b *bench) timeLoad(server *ebbserver.Server, conn *pgx.Conn, w workload, in input, how loading) (ebbRun, error) {
	if _, err := conn.Exec(b.ctx, createStreams+w.ebb); err != nil {
		return ebbRun{}, err
	}
	ctx, disconnect := context.WithCancel(b.ctx)
	defer disconnect()
	load, err := prepareLoad(ctx, server.URL(), in, how)
	if err != nil {
		return ebbRun{}, err
	}
	return b.timeToCheckpoint(server, conn, func() error {
		if err := load(); err != nil {
			return err
		}
		_, err := conn.Exec(b.ctx, endOfInput)
		return err
	})
}

// timeToCheckpoint times work that feeds the sink, to the end of a closing checkpoint.
func (b *bench) timeToCheckpoint(server *ebbserver.Server, conn *pgx.Conn, work func() error) (run ebbRun, err error) {
	var earlier int64
	if err := conn.QueryRow(b.ctx, "SELECT checkpoints FROM ebb_server").Scan(&earlier); err != nil {
		return run, err
	}
	start := time.Now()
	if err := work(); err != nil {
		return run, err
	}
	run.loadSeconds = time.Since(start).Seconds()
	if _, err := conn.Exec(b.ctx, "CHECKPOINT"); err != nil {
		return run, err
	}
	run.seconds = time.Since(start).Seconds()

	countErr := conn.QueryRow(b.ctx, "SELECT checkpoints - $1 - 1 FROM ebb_server", earlier).Scan(&run.checkpoints)
	peak, peakErr := server.PeakRSSBytes()
	run.peakMiB = peak >> 20
	run.result, err = digestOf(b.ctx, conn, "sink")
	return run, errors.Join(countErr, peakErr, err, conn.QueryRow(b.ctx, stateSummary).Scan(&run.stateMiB, &run.expired))
}

func digestOf(ctx context.Context, conn *pgx.Conn, sink string) (d digest, err error) {
	err = conn.QueryRow(ctx, "SELECT rows, checksum FROM ebb_views WHERE name = $1", sink).Scan(&d.rows, &d.checksum)
	return d, err
}
