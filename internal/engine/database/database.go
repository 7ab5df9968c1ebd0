// Package database is a data folder at work: it recovers it, orders and syncs
// commits, runs transactions, keeps the clock and takes checkpoints.
//
// Commits that arrive together form a group, whose first leads it. The leader numbers
// each, checks it against the ledger, and syncs them all to the journal at once. It then
// carries each through the graph, and only then is that acknowledged. Meanwhile the
// next leader syncs its group.
//
//	lock          held while a server runs
//	journal/      commits, and the rows of streams
//	checkpoints/  state as of recent commits
//	live/         Pebble's working copy, replaced at each start
//	reserve/      room for when the disk is full
package database

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"ebb/checkpoint"
	"ebb/checkpoint/archive"
	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/engine/graph"
	"ebb/internal/journal"
	"ebb/state"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Config describes a database and its resources.
type Config struct {
	FS  vfs.FS
	Dir string
	// MemoryBytes is for the whole process.
	MemoryBytes         int64
	Workers             int
	CheckpointInterval  time.Duration
	CheckpointsRetained int
	// CheckpointHistory is how long the last checkpoint of each day is kept. InferHistory
	// makes it as long as the folder's own, if that is longer.
	CheckpointHistory time.Duration
	InferHistory      bool
	// Archive, if set, gets a copy of each checkpoint.
	Archive archive.Store
	// ResumeSinks lets the sinks of a restored database write.
	ResumeSinks bool
	// AllowDamagedStreams lets a start go on although rows of streams cannot be read.
	AllowDamagedStreams bool
	// FrozenAt, unless it is the zero time, freezes the clock there.
	FrozenAt time.Time
	// Send, if set, is given the changes of each sink within their commit, and may keep them.
	Send func(sink *catalog.Relation, changes *batch.Batch)
	Log  *slog.Logger
}

// The folders of a data folder.
const (
	JournalDir     = "journal"
	CheckpointsDir = "checkpoints"
	LiveDir        = "live"
	ReserveDir     = "reserve"
)

// Database is an open data folder. It is safe for concurrent use.
type Database struct {
	Config
	Graph       *graph.Graph
	Store       *state.Store
	Journal     *journal.Journal
	Checkpoints *checkpoint.Folder
	Connectors  ConnectorStatuses

	lock      io.Closer
	wall      atomic.Int64 // the latest time that the real clock has given
	lastID    atomic.Uint32
	lastRowID atomic.Int64
	queue     queue
	locks     lockTable
	// cachedBytes counts the rows that open transactions keep decoded.
	cachedBytes atomic.Int64
	temporaries temporaries
	counters    sync.Map // of *Counter, by ID
	checkpointer
	scrubber
	monitor
	catchingUp sync.Mutex
	restores   atomic.Int64
	written    lastWrites
	room
	suspects
	problems
	archiver
	// restoredThrough is the highest ID of a sink that a restore holds back.
	restoredThrough catalog.ID

	// life ends with Close, or with the failure that is its cause.
	life   context.Context
	end    context.CancelCauseFunc
	upkeep sync.WaitGroup
}

// stateBytes is the share of the memory budget that state gets. The rest is for
// rows on their way, pages that snapshots hold, and the garbage collector's slack.
func stateBytes(memoryBytes int64) int64 {
	const processBytes = 96 << 20
	return max((memoryBytes-processBytes)/100*64, memoryBytes/16)
}

// HeapBytes is the limit to give Go's garbage collector. It leaves room for what
// that does not count: the program itself, and Pebble's cache.
func HeapBytes(memoryBytes int64) int64 {
	const programBytes = 48 << 20
	return max(memoryBytes-state.CacheBytes(stateBytes(memoryBytes))-programBytes-memoryBytes/32, 64<<20)
}

// Open opens a data folder, or makes one, and recovers every commit in it.
// system lists the relations that are in every catalog.
func Open(config Config, system []*catalog.Relation) (*Database, error) {
	db, err := recovered(config, system)
	if err != nil {
		return nil, err
	}
	if err := db.holdRestoredSinks(); err != nil {
		return nil, errors.Join(err, db.closeFiles())
	}
	l := db.Graph.Ledger()
	db.lastID.Store(max(l.LastID, db.Graph.DiscardKept()))
	db.lastRowID.Store(l.LastRowID)
	db.wall.Store(l.Time)
	if last := time.UnixMicro(l.Time); !db.Frozen() && time.Until(last) > time.Minute {
		db.Log.Warn("the last commit is dated in the future, so the clock stands still, and nothing expires, until then", "until", last.UTC())
	}

	if db.InferHistory {
		db.inferHistory()
	}
	db.startArchiving()
	db.openQueue(l)
	db.upkeep.Go(db.checkpointPeriodically)
	db.upkeep.Go(db.retainPeriodically)
	db.upkeep.Go(db.tickPeriodically)
	db.upkeep.Go(db.sweepPeriodically)
	db.upkeep.Go(db.scrubPeriodically)
	db.upkeep.Go(db.catchUpPeriodically)
	db.upkeep.Go(db.watchDisk)
	if frozen := config.FrozenAt.UnixMicro(); db.Frozen() && frozen > l.Time {
		if _, err := db.submit(&request{advance: func(int64) (int64, error) { return frozen, nil }}); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	db.sweepTemporaries()
	db.upkeep.Go(db.mendIndexes)
	return db, nil
}

// Path returns the path of something in the data folder.
func (db *Database) Path(name string) string { return db.FS.PathJoin(db.Dir, name) }

var errClosed = errors.New("the database is closed")

// Done is closed if a failure of the disk has stopped the database. Close then
// returns it, and a restart finds every acknowledged commit.
func (db *Database) Done() <-chan struct{} { return db.life.Done() }

// Close takes a last checkpoint, so that the next start is quick, and closes the
// folder. Every transaction and snapshot must have ended.
func (db *Database) Close() error {
	failure := context.Cause(db.life)
	if failure == nil {
		if err := db.releaseReserved(); err != nil {
			db.Log.Warn("sequences will skip some values", "error", err)
		}
	}
	db.end(errClosed)
	db.upkeep.Wait()
	if failure == nil && db.hasChanged() {
		failure = db.takeCheckpoint()
	}
	db.finishUploads()
	return errors.Join(failure, db.closeFiles())
}

func (db *Database) closeFiles() (err error) {
	db.queue.close()
	if db.Journal != nil {
		err = db.Journal.Close()
	}
	if db.Store != nil {
		err = errors.Join(err, db.Store.Close())
	}
	return errors.Join(err, db.lock.Close())
}

// every calls work at each interval, and when woken, until the database closes.
func (db *Database) every(interval time.Duration, woken <-chan struct{}, what string, work func() error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-db.life.Done():
			return
		case <-ticker.C:
		case <-woken:
		}
		if err := work(); err != nil && db.life.Err() == nil {
			db.Report(what, err)
		}
	}
}
