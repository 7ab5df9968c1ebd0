package exec

import (
	"math/bits"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"ebb/internal/batch"
	"ebb/internal/crew"
	"ebb/sql/sqlerr"
	"ebb/state"
)

// parallelRows is the least work that is worth waking another core for.
const parallelRows = 512

// A task is worth about taskRows. Smaller ones would put out batches too small for what
// follows. busyRows is work enough to make each key group a task.
const (
	taskRows = 1024
	busyRows = taskRows * state.KeyGroups
)

// Guard calls work and turns a panic in it into an error.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause).WithDetail("%s", debug.Stack())
		}
	}()
	return work()
}

// each calls work for 0 to n-1, on all workers if there are rows enough, and
// returns the error of the lowest that failed.
func (r *runtime) each(n, rows int, work func(i int) error) error {
	if r.workers == 1 || n == 1 || rows < parallelRows {
		for i := range n {
			if err := work(i); err != nil {
				return err
			}
		}
		return nil
	}
	errs := make([]error, n)
	var next, finished atomic.Int64
	// It waits for the work and not for the helpers, which may find no free core in time.
	var unfinished sync.WaitGroup
	unfinished.Add(n)
	loop := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			errs[i] = Guard(func() error { return work(i) })
			unfinished.Done()
			finished.Add(1)
		}
	}
	for range min(r.workers, n) - 1 {
		crew.Go(loop)
	}
	loop()
	crew.Await(func() bool { return int(finished.Load()) == n })
	unfinished.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

// mapBatches applies f to each batch, in parallel, and drops the empty results.
func (r *runtime) mapBatches(wave Wave, f func(*batch.Batch) (*batch.Batch, error)) (Wave, error) {
	mapped := make(Wave, len(wave))
	err := r.each(len(wave), wave.Rows(), func(i int) (err error) {
		mapped[i], err = f(wave[i])
		return err
	})
	return withoutEmpty(mapped), err
}

func withoutEmpty(wave Wave) Wave {
	return slices.DeleteFunc(wave, func(b *batch.Batch) bool { return b == nil || b.Len == 0 })
}

// groupSet is a set of key groups.
type groupSet uint32

const allGroups groupSet = 1<<state.KeyGroups - 1

func (set *groupSet) add(group int) { *set |= 1 << group }

func (set groupSet) list() []int {
	groups := make([]int, 0, bits.OnesCount32(uint32(set)))
	for ; set != 0; set &= set - 1 {
		groups = append(groups, bits.TrailingZeros32(uint32(set)))
	}
	return groups
}

// eachGroup calls work for each of the groups and emits what they put out, in
// order of group. rows estimates the work: it must not depend on timing.
func (s *stage) eachGroup(groups groupSet, rows int, work func(group int, out *output) error) error {
	if groups == 0 {
		return nil
	}
	waves, newOutput := Gatherer{Emit: s.emit}, s.newOutput
	if rows >= parallelRows {
		newOutput = s.newSizedOutput
	}
	if err := s.produce(groups.list(), rows, newOutput, waves.Add, work); err != nil {
		return err
	}
	return waves.Flush()
}
