package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/dustin/go-humanize"

	"ebb/bench/nexmark"
)

// throughputCommand times workloads in both engines, on the same files and cores.
// For each workload, in this order:
//
//  1. With Flink at rest, the bare disk and a bare split are timed on the input.
//  2. Ebb loads it, each time into a new server, and must give one result every time.
//  3. Both run on the sample, which is the first tenth, and their rows must be equal.
//     This also warms Flink up for the workload. The check command takes any size.
//  4. Flink looks for its best time; see flink.best. A result that only grows must
//     then have as many rows as Ebb's.
//
// All of Flink's jobs share one JVM.
type throughputCommand struct {
	Workloads []string `arg:"" optional:"" default:"tumble,ttl-agg,ttl-dedup" help:"Names of files in bench/workloads; nexmark for those three and all of Nexmark; or all."`
	Events    int64    `default:"10000000" help:"Events to generate: 2% are people, 6% auctions and 92% bids, and keyed has a row for each. A workload that reads under a tenth of them gets five times as many."`
	Seed      uint64   `help:"The seed of the data."`
	Runs      int      `default:"5" help:"Ebb's runs, of which the median counts."`
	EbbOnly   bool     `help:"Leave Flink out."`

	Loading loading     `embed:""`
	Flink   flinkTuning `embed:""`
}

// Validate is called by kong.
func (c *throughputCommand) Validate() error {
	if c.Events < 1 || c.Runs < 1 {
		return errors.New("--events and --runs must be at least 1")
	}
	return nil
}

const throughputRow = "%-14s %11s %12s %5s %6s %6s %6s %6s %13s %7s  %s\n"

func (c *throughputCommand) Run(b *bench) error {
	workloads, err := b.workloads(c.Workloads)
	if err != nil {
		return err
	}
	f := &flink{bench: b}
	defer f.stop()
	fmt.Printf("%d cores. MiB is Ebb's peak resident memory, and saves are its checkpoints before the closing one.\n", runtime.NumCPU())
	fmt.Println("MB/s is the input's rate into Ebb. Beside it are those of the bare disk, and of a bare split on one core.")
	fmt.Printf(throughputRow, "workload", "rows", "Ebb rows/s", "MiB", "saves", "MB/s", "disk", "split", "Flink rows/s", "ratio", "Flink's best setting")
	var ratios []float64
	err = eachRow(b, workloads, func(w workload) error {
		ratio, err := c.measure(f, w)
		if err == nil && ratio > 0 {
			ratios = append(ratios, ratio)
		}
		return err
	})
	if len(ratios) > 0 {
		fmt.Printf("Over %d of %d workloads the results were equal, the lowest ratio is %.2f, and the geometric mean is %.2f.\n",
			len(ratios), len(workloads), slices.Min(ratios), geometricMean(ratios))
	}
	return err
}

func geometricMean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}

// measure prints a workload's row. The ratio is zero if Flink takes no part.
func (c *throughputCommand) measure(f *flink, w workload) (ratio float64, err error) {
	spec := dataSpec{c.Seed, c.Events, partsFor(c.EbbOnly)}
	if nexmark.Share(w.reads...) < 0.1 {
		spec.events *= 5
	}
	in, err := f.data(spec).input(w.reads...)
	if err := errors.Join(err, f.rest()); err != nil {
		return 0, err
	}
	bare, err := f.limits(in, c.Loading)
	if err != nil {
		return 0, err
	}
	ebb, err := c.timeEbb(f.bench, w, in)
	if err != nil {
		return 0, err
	}
	var peer flinkRun
	if !c.EbbOnly && w.flink != "" {
		if peer, err = c.timeFlink(f, w, spec, ebb); err != nil {
			return 0, err
		}
	}
	megabytes := func(seconds float64) string { return perSecond(in.bytes(), seconds*1e6) }
	fmt.Printf(throughputRow, append([]any{
		w.name, humanize.Comma(in.rows()), perSecond(in.rows(), ebb.seconds), fmt.Sprint(ebb.peakMiB), fmt.Sprint(ebb.checkpoints),
		megabytes(ebb.seconds), megabytes(bare.disk), megabytes(bare.split),
	}, peer.beside(ebb.seconds, in.rows())...)...)
	return peer.Seconds / ebb.seconds, nil
}

// timeEbb returns the median run, with the highest memory of any. A run that was too
// short for a periodic checkpoint does not count, and the interval is cut to fit one in.
func (c *throughputCommand) timeEbb(base *bench, w workload, in input) (ebbRun, error) {
	var runs []ebbRun
	b := base
	const mostRepeats = 3 // a tiny input may never have one
	for repeats := 0; len(runs) < c.Runs; {
		run, err := b.runEbb(w, in, c.Loading)
		if err != nil {
			return run, err
		}
		progress("%s: Ebb took %.2f s, with %d checkpoints before the last, and gave %d rows", w.name, run.seconds, run.checkpoints, run.result.rows)
		if run.checkpoints == 0 && repeats < mostRepeats {
			repeats++
			b = base.with("--checkpoint-interval", fmt.Sprintf("%.0fms", math.Ceil(600*run.loadSeconds)))
			continue
		}
		runs = append(runs, run)
	}
	return medianRun(runs)
}

func (c *throughputCommand) timeFlink(f *flink, w workload, spec dataSpec, ebb ebbRun) (flinkRun, error) {
	sample := f.data(spec.sample())
	_, onlyGrows, err := f.check(w, sample)
	if err != nil {
		return flinkRun{}, err
	}
	run, err := f.best(w, sample.feed(nexmark.Dealt), f.data(spec).feed(nexmark.Dealt), c.Flink, ebb.seconds)
	if err == nil && onlyGrows && !run.Stopped && run.RowsOut != ebb.result.rows {
		err = fmt.Errorf("Ebb gave %d rows, and Flink %d", ebb.result.rows, run.RowsOut)
	}
	return run, err
}
