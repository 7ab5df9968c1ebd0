package crew

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Some pieces come just as a goroutine stops lingering, and some wait for others.
func TestEveryPieceRunsOnce(t *testing.T) {
	const callers, rounds = 4, 300
	var runs atomic.Int64
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for round := range rounds {
				outer, inner := make(chan struct{}), make(chan struct{})
				Go(func() {
					Go(func() { runs.Add(1); close(inner) })
					<-inner
					runs.Add(1)
					close(outer)
				})
				<-outer
				spin(lingerTime*time.Duration(round%8)/6, func() bool { return false })
			}
		})
	}
	if all.Wait(); runs.Load() != 2*callers*rounds {
		t.Errorf("%d pieces ran, not %d", runs.Load(), 2*callers*rounds)
	}
}

func TestWorkTakesACore(t *testing.T) {
	Do(func() {
		if Free() >= int(cores) {
			t.Errorf("%d of %d cores are free", Free(), cores)
		}
	})
}
