package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"ebb/test/ebbserver"
)

// backfillCommand times the workload tumble with no input to parse. Ebb's time runs from
// its CREATE, over a stream that stores the bids, to the end of a closing checkpoint. The
// result must equal that of a sink that was there from the start. Flink computes as many
// bids in its own process; their values are others, so its result is not compared.
type backfillCommand struct {
	Events  int64 `default:"20000000" help:"Events to generate, of which 92% are bids."`
	Runs    int   `default:"5" help:"Ebb's runs, of which the median counts."`
	EbbOnly bool  `help:"Leave Flink out."`

	Flink flinkTuning `embed:"" set:"repeat=25s"`
}

func (c *backfillCommand) Run(b *bench) error {
	w, err := b.workload("tumble")
	if err != nil {
		return err
	}
	in, err := b.data(dataSpec{events: c.Events}).input(w.reads...)
	if err != nil {
		return err
	}
	runs, err := c.timeEbb(b, w, in)
	if err != nil {
		return err
	}
	first := runs[0]
	ebb, err := medianRun(runs)
	if err != nil {
		return err
	}
	var peer flinkRun
	if !c.EbbOnly {
		f := &flink{bench: b}
		defer f.stop()
		if peer, err = f.best(w, sequenceFeed(in.rows()/sampleShare), sequenceFeed(in.rows()), c.Flink, ebb.seconds); err != nil {
			return err
		}
	}
	printPair(in.rows(), ebb, peer)
	fmt.Println("The first run alone, which reads its rows from the disk and not from the system's cache:")
	printPair(in.rows(), first, peer)
	return nil
}

// sequenceFeed declares about so many bids, of which each task must get as many.
func sequenceFeed(rows int64) flinkFeed {
	return flinkFeed{"--var", fmt.Sprint("ROWS=", rows-rows%int64(flinkTasks)), "sequence.sql"}
}

// printPair prints the table of a command that has one workload.
func printPair(rows int64, ebb ebbRun, peer flinkRun) {
	const row = "%11s %12s %8s %13s %7s  %s\n"
	fmt.Printf(row, "rows", "Ebb rows/s", "Ebb MiB", "Flink rows/s", "ratio", "Flink's best setting")
	fmt.Printf(row, append([]any{humanize.Comma(rows), perSecond(rows, ebb.seconds), fmt.Sprint(ebb.peakMiB)}, peer.beside(ebb.seconds, rows)...)...)
}

func (c *backfillCommand) timeEbb(b *bench, w workload, in input) (runs []ebbRun, err error) {
	err = b.withEbb(func(server *ebbserver.Server, conn *pgx.Conn) error {
		live, err := b.timeLoad(server, conn, w, in, usualLoading)
		for err == nil && len(runs) < max(c.Runs, 1) {
			if _, err := conn.Exec(b.ctx, "DROP SINK sink"); err != nil {
				return err
			}
			var run ebbRun
			run, err = b.timeToCheckpoint(server, conn, func() error {
				_, err := conn.Exec(b.ctx, w.ebb)
				return err
			})
			if err == nil && run.result != live.result {
				return fmt.Errorf("the backfill gave %+v, and the live sink %+v", run.result, live.result)
			}
			progress("backfill: Ebb took %.2f s", run.seconds)
			runs = append(runs, run)
		}
		return err
	})
	return runs, err
}
