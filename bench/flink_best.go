package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sampleShare is how many times smaller than the input its sample is.
const sampleShare = 10

// flinkTuning says how hard to look for Flink's best time.
type flinkTuning struct {
	Backends []string      `default:"${backends=hashmap,rocksdb}" enum:"hashmap,rocksdb" help:"Flink's state backends to try."`
	Warmup   time.Duration `default:"20s" help:"How long Flink's JVM runs jobs before any counts."`
	Margin   float64       `default:"${margin=0.1}" help:"How much slower than the best a setting of Flink may be on the sample, and still get all the input."`
	Repeat   time.Duration `default:"${repeat=8s}" help:"Flink's best setting runs at least twice, and until its runs on all the input have taken this long."`
	Patience float64       `default:"${patience=20}" help:"Stop Flink once it has taken this many times as long as Ebb."`
}

// flinkSetting is one way to run a job.
type flinkSetting struct {
	name string
	args []string
}

// settings lists the ways to run a workload, with those that tend to be faster first.
func (t flinkTuning) settings(w workload) (list []flinkSetting) {
	plans := []flinkSetting{{", mini-batch", []string{"minibatch.sql"}}, {}}
	if strings.Contains(w.flink, "(DISTINCT ") {
		plans = slices.Insert(plans, 1, flinkSetting{", mini-batch, split", []string{"minibatch.sql", "split-distinct.sql"}})
	}
	for _, backend := range t.Backends {
		for _, plan := range plans {
			list = append(list, flinkSetting{backend + plan.name, append([]string{"--backend", backend}, plan.args...)})
		}
	}
	return list
}

// flinkRun is the report of a timed job.
type flinkRun struct {
	setting flinkSetting
	Seconds float64 `json:"seconds"`
	// Stopped says that Seconds is the limit that the job ran into.
	Stopped  bool  `json:"stopped"`
	RowsIn   int64 `json:"rows_in"`
	RowsOut  int64 `json:"rows_out"`
	LateRows int64 `json:"late_rows"`
	// Stages is 1 for a job that deals no rows out by key, and so has no state.
	Stages  int    `json:"stages"`
	Backend string `json:"backend"`
}

// best returns Flink's fastest run on a whole input, where Ebb took so many seconds.
//
// Every setting has a trial on the sample. The winner and those within the margin get
// the whole input, and the best of them gets it again until there have been runs enough. A run
// is stopped as soon as it cannot win. Flink has a task for each core and a checkpoint every 10
// seconds, and only the time of the job itself counts.
func (f *flink) best(w workload, sample, whole flinkFeed, tuning flinkTuning, ebbSeconds float64) (best flinkRun, err error) {
	finalists, err := f.trials(w, sample, tuning)
	if err != nil {
		return best, err
	}
	best = flinkRun{Seconds: tuning.Patience * ebbSeconds, Stopped: true}
	var spent float64
	for i := 0; i < len(finalists) || !best.Stopped && (i < 2 || spent < tuning.Repeat.Seconds()); i++ {
		setting := best.setting
		if i < len(finalists) {
			setting = finalists[i].setting
		}
		run, err := f.time(w, "run", whole, setting, best.Seconds)
		if err != nil {
			return best, err
		}
		if spent += run.Seconds; i == 0 || !run.Stopped && run.Seconds <= best.Seconds {
			best = run
		}
	}
	return best, nil
}

// trials returns the runs on the sample that were within the margin, with the fastest first.
func (f *flink) trials(w workload, sample flinkFeed, tuning flinkTuning) (runs []flinkRun, err error) {
	limit := (24 * time.Hour).Seconds()
	for _, setting := range tuning.settings(w) {
		// A new JVM is slow, and so is the code of a setting that it has not run yet.
		for f.practice[setting.name] == 0 || f.practised() < tuning.Warmup.Seconds() {
			if _, err := f.time(w, "warm-up", sample, setting, 3*limit); err != nil {
				return nil, err
			}
		}
		run, err := f.time(w, "trial", sample, setting, limit)
		if err != nil {
			return nil, err
		}
		if run.Stages == 1 {
			// No backend is used, and mini-batch has nothing to gather.
			return []flinkRun{{setting: flinkSetting{name: "no state"}}}, nil
		}
		runs, limit = append(runs, run), min(limit, run.Seconds*(1+tuning.Margin))
	}
	slices.SortStableFunc(runs, func(a, b flinkRun) int { return cmp.Compare(a.Seconds, b.Seconds) })
	return slices.DeleteFunc(runs, func(r flinkRun) bool { return r.Stopped || r.Seconds > limit }), nil
}

func (f *flink) practised() (seconds float64) {
	for s := range maps.Values(f.practice) {
		seconds += s
	}
	return seconds
}

// time runs a job for at most so many seconds. purpose names it in the progress report.
func (f *flink) time(w workload, purpose string, feed flinkFeed, setting flinkSetting, limit float64) (flinkRun, error) {
	run := flinkRun{setting: setting}
	args := []string{"--parallelism", strconv.Itoa(flinkTasks), "--checkpoint", "10s", "--limit", fmt.Sprintf("%.3f", limit)}
	if err := f.run(w, slices.Concat(args, setting.args, feed), func(line []byte) error { return json.Unmarshal(line, &run) }); err != nil {
		return run, fmt.Errorf("%s: %w", setting.name, err)
	}
	if run.LateRows > 0 {
		return run, fmt.Errorf("Flink (%s) dropped %d rows as late", setting.name, run.LateRows)
	}
	f.practice[setting.name] += run.Seconds
	ending := "took"
	if run.Stopped {
		ending = "was stopped after"
	}
	progress("%s: Flink's %s (%s; %s) %s %.2f s and %d rows", w.name, purpose, setting.name, run.Backend, ending, run.Seconds, run.RowsIn)
	return run, nil
}

// beside returns the cells of a table for Flink's rate, Ebb's ratio to it, and its setting.
// Those of a run that was stopped are bounds.
func (r flinkRun) beside(ebbSeconds float64, rows int64) []any {
	rate, ratio := perSecond(rows, r.Seconds), fmt.Sprintf("%.2f", r.Seconds/ebbSeconds)
	switch {
	case r.Seconds == 0:
		return []any{"-", "-", ""}
	case r.Stopped:
		return []any{"<" + rate, ">" + ratio, fmt.Sprintf("%s; stopped with %d%% read", r.setting.name, 100*r.RowsIn/rows)}
	}
	return []any{rate, ratio, r.setting.name}
}
