package journal

import (
	"errors"
	"sync/atomic"
	"syscall"
	"testing"

	"ebb/internal/disk/simulated"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// On a real file system, a reader's cache must follow the writes that go past it.
func TestBlocksComeBackWhicheverWayTheyWereWritten(t *testing.T) {
	f := newFixtureIn(t, vfs.Default, t.TempDir())
	for range 12 {
		var blocks []Block
		staging := f.Stage()
		for i := range 1 + f.random.IntN(8) {
			rows := 1 + f.random.IntN(600)
			if i == 0 || f.random.IntN(2) == 0 {
				rows = 20_000 + f.random.IntN(60_000)
			}
			block, err := staging.Add(testStream, f.encode(rows), f.random.IntN(4) == 0)
			if blocks = append(blocks, block); err == nil && f.random.IntN(4) == 0 {
				err = staging.Flush()
			}
			check(t, err)
		}
		f.commitStaged(staging, blocks...)
		f.expect(f.written)
	}
	check(t, f.reopen(nil, 0))
	check(t, f.CheckStreams(func(uint32) bool { return true }, 1<<30))
	f.expect(f.written)
	check(t, f.Close())
}

func TestMoreWritersThanDirectLanes(t *testing.T) {
	f := newFixture(t)
	var stagings []*Staging
	var blocks []Block
	for range maxDirectLanes + 2 {
		staging := f.Stage()
		block, err := staging.Add(testStream, f.encode(20_000), false)
		check(t, err)
		stagings, blocks = append(stagings, staging), append(blocks, block)
	}
	for i, staging := range stagings {
		f.commitStaged(staging, blocks[i])
	}
	if f.expect(f.written); len(f.directs) > 0 {
		t.Errorf("%d lanes have kept their places", len(f.directs))
	}
}

// Rolling back to a savepoint must not commit a block that was accepted and then lost.
func TestALostWriteFailsEveryLaterSync(t *testing.T) {
	var full atomic.Bool
	fs := simulated.New(1 << 30)
	fs.Before = func(op simulated.Op, _ string) error {
		if op == simulated.Write && full.Load() {
			return syscall.ENOSPC
		}
		return nil
	}
	f := newFixtureIn(t, fs, "journal")
	staging := f.Stage()
	_, err := staging.Add(testStream, f.encode(20_000), false)
	check(t, err)
	full.Store(true)
	flushErr := staging.Flush()
	full.Store(false)
	for _, readSoon := range []bool{false, true} {
		if _, err := staging.Add(testStream, f.encode(1000), readSoon); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("a later block gave %v", err)
		}
	}
	if err := staging.Sync(); !errors.Is(flushErr, syscall.ENOSPC) || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("the flush gave %v, and the sync %v", flushErr, err)
	}
	staging.Release(false)
	f.written = nil
	f.commit(20_000)
	f.expect(f.written)
}
