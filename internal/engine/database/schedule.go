package database

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"ebb/internal/journal"
	"ebb/ttl"
)

// checkpointer is the part of a Database that decides when to take checkpoints.
type checkpointer struct {
	checkpointing   sync.Mutex
	wantsCheckpoint chan struct{}
	// unsealedBytes is what the commits since the last checkpoint hold in memory, and
	// replayNanos how long a start would need for them.
	unsealedBytes, replayNanos atomic.Int64
	// saving is the checkpoint that has been cut but not yet saved, or nil.
	saving atomic.Pointer[saving]
	// sweeping is held by the clean-up that precedes a checkpoint.
	sweeping sync.Mutex
}

type saving struct {
	// replayNanos is that of the commits that it adds.
	replayNanos int64
	done        chan struct{}
}

const (
	// replayLimit is how long a start may need for the commits after the last checkpoint,
	// and replayDue is when the next one begins.
	replayLimit = 2 * time.Second
	replayDue   = replayLimit / 4 * 3
)

// replayTime returns how long a start would need for the commit just applied: as long
// again, or as its blocks take to read, and the time to seek the state that it found in memory.
func (db *Database) replayTime(took time.Duration, blockBytes int) time.Duration {
	const byteTime, seekTime, mostCores = 2 * time.Nanosecond, 5 * time.Microsecond, 8
	return max(took, time.Duration(blockBytes)*byteTime) + time.Duration(db.Store.TakeRereads())*seekTime/time.Duration(min(db.Workers, mostCores))
}

// keepPace makes a writer that has outrun the checkpoint under way wait for it.
func (db *Database) keepPace() {
	const patience = 5 * time.Second
	if s := db.saving.Load(); s != nil && db.outruns(s) {
		select {
		case <-s.done:
		case <-time.After(patience):
			db.saving.CompareAndSwap(s, nil)
		}
	}
}

// noteCommit brings the next checkpoint forward if small commits are piling up, or
// if a start would need too long to replay them.
func (db *Database) noteCommit(r *journal.Record, took time.Duration) {
	const pieceBytes = 160
	bytes, blockBytes := 0, 0
	for _, w := range r.Writes {
		for _, block := range w.Blocks {
			bytes, blockBytes = bytes+pieceBytes+block.InlineBytes(), blockBytes+block.Bytes()
		}
	}
	db.unsealedBytes.Add(int64(bytes))
	if db.replayNanos.Add(int64(db.replayTime(took, blockBytes))); db.isOverdue() {
		select {
		case db.wantsCheckpoint <- struct{}{}:
		default:
		}
	}
}

func (db *Database) isOverdue() bool {
	return db.unsealedBytes.Load() > max(db.MemoryBytes/16, 4<<20) || db.replayNanos.Load() > int64(replayDue)
}

// noteCut starts the count for the next checkpoint. ended must follow, however this one ends.
func (db *Database) noteCut() (ended func()) {
	db.unsealedBytes.Store(0)
	s := &saving{db.replayNanos.Swap(0), make(chan struct{})}
	db.saving.Store(s)
	select {
	case <-db.wantsCheckpoint:
	default:
	}
	return func() {
		db.saving.Store(nil)
		close(s.done)
	}
}

func (db *Database) checkpointPeriodically() {
	db.every(db.CheckpointInterval, db.wantsCheckpoint, "a checkpoint", func() error {
		if db.hasChanged() {
			return db.checkpointPromptly()
		}
		if db.wouldFreeDisk() {
			return errors.Join(db.bringClockUp(), db.checkpointPromptly())
		}
		return nil
	})
}

// checkpointPromptly is Checkpoint that does not wait behind a backlog of expired
// entries. Their clean-up goes on beside it, for a later one.
func (db *Database) checkpointPromptly() error {
	const patience = 100 * time.Millisecond
	if db.sweeping.TryLock() {
		swept := make(chan struct{})
		db.upkeep.Go(func() {
			defer close(swept)
			defer db.sweeping.Unlock()
			_ = db.Graph.Sweep(db.life, ttl.Snapshot, nil) // it fails only when the database closes
		})
		select {
		case <-swept:
		case <-time.After(patience):
		}
	}
	if err := db.life.Err(); err != nil {
		return err
	}
	return db.takeCheckpoint()
}

func (db *Database) hasChanged() bool {
	kept := db.Checkpoints.List()
	return len(kept) == 0 || kept[len(kept)-1].Commit != db.Graph.Ledger().Commit
}

// wouldFreeDisk reports whether an idle database should go on taking checkpoints,
// because the retained ones hold what has since expired or been dropped.
func (db *Database) wouldFreeDisk() bool {
	const slackBytes = 64 << 10
	kept, l, now := db.Checkpoints.List(), db.Graph.Ledger(), db.Now()
	if db.Store.Unflushed() || kept[0].Scrubbed < db.scrubbed.Load() {
		return true
	}
	for _, m := range kept {
		if m.TableBytes() > db.Store.DiskBytes()/4*5+slackBytes {
			return true
		}
	}
	trimmable, _ := db.trimmable(now)
	return db.Journal.Lingering(kept[0].Commit < l.Commit, func(stream uint32) int64 {
		if upTo, exists := trimmable[stream]; exists {
			return upTo
		}
		return math.MaxInt64
	})
}

// outruns counts one long commit before the cut as no more than what began the checkpoint,
// so that the small writes after it do not wait.
func (db *Database) outruns(s *saving) bool {
	return min(s.replayNanos, int64(replayDue))+db.replayNanos.Load() > int64(replayLimit)
}
