package exec

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"ebb/internal/batch"
	"ebb/sql/types"
)

func TestProduceKeepsOrderAndStopsAtTheFirstFailure(t *testing.T) {
	const tasks, never = 20, -1
	failure := errors.New("failed")
	newOutput := func(send func(*batch.Batch) error) *output {
		return &output{types: []types.Type{types.Int8}, send: send}
	}
	for _, c := range []struct{ failingTask, failingBatch, wantBatches int }{{never, never, 190}, {7, never, 28}, {never, 100, 100}} {
		for workers := 1; workers <= 4; workers++ {
			var got []int64
			var running atomic.Int64
			consume := func(b *batch.Batch) error {
				if len(got) == c.failingBatch {
					return failure
				}
				got = append(got, b.Columns[0].Words[0])
				return nil
			}
			err := (&runtime{workers: workers}).produce(upTo(tasks), tasks*taskRows, newOutput, consume, func(task int, out *output) (err error) {
				running.Add(1)
				defer running.Add(-1)
				for i := 0; i < task && err == nil; i++ {
					out.columns()[0].AppendWord(int64(task*tasks + i))
					err = errors.Join(out.add(), out.flush())
				}
				if task == c.failingTask {
					return failure
				}
				return err
			})
			if errors.Is(err, failure) != (c.wantBatches < 190) || len(got) != c.wantBatches || !slices.IsSorted(got) || running.Load() != 0 {
				t.Errorf("%+v on %d workers: error %v, %d still running, batches %v", c, workers, err, running.Load(), got)
			}
		}
	}
}
