package state

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"ebb/internal/disk"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Options configure a Store.
type Options struct {
	FS vfs.FS
	// Dir is empty, or holds a copy of what Cut.Save wrote.
	Dir string
	// Contents is that of the Cut that Dir holds.
	Contents Contents
	// MemoryBytes bounds entries, indexes, filters and Pebble's cache together.
	MemoryBytes int64
	// Workers is how many files a flush may write at once.
	Workers int
	Log     *slog.Logger
	// Recovering, if set, is closed when the replay ends. Work in the background waits for that.
	Recovering <-chan struct{}
	// Damaged, if set, is told of each file that fails a checksum. The read fails too.
	Damaged func(path string)
	// Unreadable, if set, is told when a failed read has left an owner's state unusable.
	Unreadable func(error)
}

// Contents lists the tables that Pebble holds, with the counts of their groups.
type Contents map[tableID][]Counts

// Store holds all state under one memory budget. It is safe for concurrent use.
type Store struct {
	options       Options
	db            *pebble.DB
	pebbleOptions *pebble.Options
	written       *disk.Summing
	files         files
	budgetBytes   int64
	usedBytes     atomic.Int64
	entries       atomic.Int64 // as of the last survey; it sizes filters
	seq           atomic.Uint64
	scratchOwners atomic.Uint32
	traffic       traffic
	lastRead      atomic.Uint64 // seq, when Pebble was last read
	rereads       atomic.Int64

	mu        sync.Mutex
	tables    map[tableID]*table
	restored  map[uint32][]tableID // by owner, until claimed
	drops     []drop
	lastFlush *flush
	// flushedMisses is Stats.Misses as of lastFlush.
	flushedMisses int64

	relief relief

	// compacting makes a call of Compact wait for those in the background.
	compacting sync.RWMutex
	merging    atomic.Bool
	rebuilding sync.Mutex // filters take turns
	closing    context.Context
	close      context.CancelFunc
	background sync.WaitGroup
	scheduling sync.WaitGroup
	// scheduled ends once no compaction will start any more.
	scheduled context.Context
}

// CacheBytes is the part of a budget that Pebble's cache takes, outside Go's heap.
func CacheBytes(memoryBytes int64) int64 { return memoryBytes / 10 }

// Open opens a store. No entry is read until it is asked for.
func Open(options Options) (*Store, error) {
	cacheBytes := CacheBytes(options.MemoryBytes)
	cache := pebble.NewCache(cacheBytes)
	defer cache.Unref()
	written := &disk.Summing{FS: disk.Paced(options.FS)}
	s := &Store{
		options:       options,
		pebbleOptions: pebbleOptions(options, disk.ReadingAhead(written), cache),
		written:       written,
		budgetBytes:   options.MemoryBytes - cacheBytes,
		tables:        map[tableID]*table{},
		restored:      map[uint32][]tableID{},
	}
	s.files = files{store: s, options: s.pebbleOptions.MakeReaderOptions(), open: map[uint64]*openFile{}}
	s.files.options.CacheOpts.CacheHandle = cache.NewHandle()
	s.pebbleOptions.EventListener.TableDeleted = s.files.noteDeleted
	compactions := newScheduler()
	s.pebbleOptions.Experimental.CompactionScheduler = compactions
	var err error
	if s.pebbleOptions.FS, err = disk.WorkingCopy(s.pebbleOptions.FS, options.Dir); err == nil {
		s.db, err = pebble.Open(options.Dir, s.pebbleOptions)
	}
	if err != nil {
		s.files.close()
		return nil, fmt.Errorf("opening state in %s: %w", options.Dir, err)
	}
	s.closing, s.close = context.WithCancel(context.Background())
	var unscheduled context.CancelFunc
	s.scheduled, unscheduled = context.WithCancel(context.Background())
	s.scheduling.Go(func() {
		defer unscheduled()
		s.awaitRecovery()
		compactions.run(s.closing)
	})
	restoredSeq := s.nextSeq()
	for id, groups := range options.Contents {
		t := &table{store: s, id: id, inPebble: true}
		for group, counts := range groups {
			sh := t.shard(group)
			sh.Counts, sh.cold = counts, counts.Entries
			sh.flushedSeq, sh.settledSeq = restoredSeq, restoredSeq
			sh.writtenSeq.Store(restoredSeq)
			sh.turnover.entries = counts.Entries
			sh.noteCut()
			s.entries.Add(counts.Entries)
		}
		s.tables[id] = t
		s.restored[id.owner()] = append(s.restored[id.owner()], id)
	}
	return s, nil
}

// lastLevel is Pebble's lowest, which holds most of what is stored.
const lastLevel = len(pebble.Options{}.Levels) - 1

// pebbleOptions suit a store that is only ever written by ingesting sorted files.
func pebbleOptions(options Options, fs vfs.FS, cache *pebble.Cache) *pebble.Options {
	o := &pebble.Options{
		FS:                         fs,
		FormatMajorVersion:         pebble.FormatFlushableIngestExcises,
		DisableWAL:                 true,
		Cache:                      cache,
		MemTableSize:               256 << 10,
		MaxManifestFileSize:        1,  // as short as Pebble allows: each checkpoint copies it, and ERASE renews it
		L0CompactionThreshold:      48, // two dozen flushes; each overlaps all that came before
		L0CompactionFileThreshold:  2000,
		L0StopWritesThreshold:      1 << 20,
		LBaseMaxBytes:              min(max(16*options.MemoryBytes, 1<<30), 4<<30),
		MaxOpenFiles:               maxOpenFiles,
		CompactionConcurrencyRange: func() (int, int) { return 1, options.Workers },
		Logger:                     pebbleLogger{options.Log},
	}
	o.EventListener = &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
		if options.Damaged != nil {
			options.Damaged(info.Path)
		}
	}}
	o.Experimental.DisableIngestAsFlushable = func() bool { return true }
	o.Experimental.ReadSamplingMultiplier = -1
	o.Experimental.L0CompactionConcurrency = 28                      // a second one starts when the first falls behind
	o.TargetFileSizes[0], o.TargetFileSizes[1] = 16<<20, 8<<20       // a change to a few keys rewrites whole files
	o.Levels[0].BlockSize, o.Levels[0].IndexBlockSize = 4<<10, 8<<10 // a miss reads a block for one entry
	o.Levels[0].BlockRestartInterval = 8
	// A look-up asks every file of the top level, and so meets the mistakes of all their filters.
	o.Levels[0].FilterPolicy, o.Levels[1].FilterPolicy = fileFilter(3), fileFilter(6)
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	o.EnsureDefaults()
	return o
}

func (s *Store) isRecovering() bool {
	select {
	case <-s.options.Recovering:
		return false
	default:
		return s.options.Recovering != nil
	}
}

func (s *Store) awaitRecovery() {
	if s.isRecovering() {
		select {
		case <-s.options.Recovering:
		case <-s.closing.Done():
		}
	}
}

func (s *Store) nextSeq() uint64 { return s.seq.Add(1) }

// MemoryBytes returns the memory that entries, indexes and filters take.
func (s *Store) MemoryBytes() int64 { return s.usedBytes.Load() }

// DiskBytes returns the size of the files that a checkpoint would hold now.
func (s *Store) DiskBytes() int64 {
	total := s.db.Metrics().Total()
	return total.TablesSize
}

// Unflushed reports whether a checkpoint would delete anything from Pebble.
func (s *Store) Unflushed() (deletes bool) {
	s.mu.Lock()
	tables, deletes := s.sortedTables(), len(s.drops) > 0
	s.mu.Unlock()
	eachIdle(tables, func(t *table, sh *shard) {
		if t.id.owner() < firstScratchOwner {
			deletes = deletes || sh.wipedSeq > sh.settledSeq || slices.ContainsFunc(sh.pages, func(p page) bool { return p.tombstones > 0 })
		}
	})
	return deletes
}

// Compact rewrites the tables from which anything has been deleted, to free its disk.
func (s *Store) Compact(ctx context.Context) error {
	s.mu.Lock()
	var tables []tableID
	for _, t := range s.tables {
		if t.deletions > 0 {
			t.deletions, tables = 0, append(tables, t.id)
		}
	}
	s.mu.Unlock()
	s.compacting.Lock()
	defer s.compacting.Unlock()
	return s.compact(ctx, tables)
}

// Close waits for background work. Every Snapshot must have been closed, and
// every Cut saved.
func (s *Store) Close() error {
	s.close()
	s.background.Wait()
	s.scheduling.Wait()
	defer s.files.close()
	return s.db.Close()
}

func (s *Store) warn(what string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		s.options.Log.Warn(what, "error", err)
	}
}

type pebbleLogger struct{ log *slog.Logger }

func (l pebbleLogger) Infof(format string, args ...any) { l.log.Debug(fmt.Sprintf(format, args...)) }

func (l pebbleLogger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return. Nothing is lost: a start never reads the live store.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	os.Exit(1)
}
