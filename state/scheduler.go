package state

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// scheduler is a pebble.CompactionScheduler, and the handle of what it grants. It starts as
// many compactions as Pebble's own would, but only while run runs. Pebble does not finish
// opening before a compaction that has begun is over, which can take minutes.
type scheduler struct {
	db      pebble.DBForCompaction
	running atomic.Int32
	changed chan struct{}
}

func newScheduler() *scheduler { return &scheduler{changed: make(chan struct{}, 1)} }

// run must end before Pebble is closed.
func (s *scheduler) run(ctx context.Context) {
	// Pebble does not tell of every change in what it allows.
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		for int(s.running.Load()) < s.db.GetAllowedWithoutPermission() && s.db.Schedule(s) {
			s.running.Add(1)
		}
		select {
		case <-s.changed:
		case <-tick:
		case <-ctx.Done():
		}
	}
}

func (s *scheduler) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// TrySchedule leaves the compaction waiting for run.
func (s *scheduler) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	s.wake()
	return false, nil
}

func (s *scheduler) Done() {
	s.running.Add(-1)
	s.wake()
}

func (s *scheduler) Register(_ int, db pebble.DBForCompaction)       { s.db = db }
func (s *scheduler) UpdateGetAllowedWithoutPermission()              { s.wake() }
func (*scheduler) Unregister()                                       {}
func (*scheduler) Started()                                          {}
func (*scheduler) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (*scheduler) CumulativeStats(pebble.CompactionGrantHandleStats) {}
