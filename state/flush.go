package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"ebb/internal/disk"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"
)

// A flush writes frozen pages to Pebble as sorted files. Flushes run one at a
// time, in the order frozen, and each takes every page that has not settled, so
// the next makes up for one that failed.
type flush struct {
	store    *Store
	seq      uint64
	previous *flush
	parts    []flushPart // in key order
	done     chan struct{}
	// hurried says that heavy load has brought it forward, so that another will soon follow.
	hurried bool
	// misses counts the look-ups that have read Pebble since the flush before.
	misses int64
}

// flushPart is one shard's share of a flush.
type flushPart struct {
	table *table
	shard *shard
	pages []page
	// upTo becomes the shard's writtenSeq.
	upTo, wipedSeq uint64
	// shrinks says that the shard has lost much since its last flush.
	shrinks            bool
	entries, deletions int64
}

// drop is a table whose keys leave Pebble with the first flush frozen after seq.
type drop struct {
	table tableID
	seq   uint64
}

// fileBytes is the size past which a flush halves a file.
const fileBytes = 4 << 20

// newFlush queues a flush, which the caller must fill and run. It needs s.mu.
func (s *Store) newFlush() *flush {
	f := &flush{store: s, seq: s.nextSeq(), previous: s.lastFlush, done: make(chan struct{}), misses: s.Stats().Misses - s.flushedMisses}
	s.lastFlush, s.flushedMisses = f, s.flushedMisses+f.misses
	return f
}

// sortedTables needs s.mu.
func (s *Store) sortedTables() []*table {
	var tables []*table
	for _, id := range slices.Sorted(maps.Keys(s.tables)) {
		tables = append(tables, s.tables[id])
	}
	return tables
}

// take freezes a locked shard's unsettled pages for f.
func (f *flush) take(t *table, s *shard) {
	if s.Entries == 0 && s.log.needed > 0 {
		s.wipe() // one range deletion instead of a tombstone per key
	}
	pages := s.share(s.storedSeq())
	if len(pages) == 0 && s.wipedSeq <= s.settledSeq {
		return
	}
	s.tail = 0
	s.flushedSeq = f.store.nextSeq()
	s.frozenSeq = s.flushedSeq
	t.inPebble = true
	f.parts = append(f.parts, flushPart{
		table: t, shard: s, pages: pages, upTo: s.flushedSeq, wipedSeq: s.wipedSeq,
		entries: s.Entries, shrinks: s.Entries < s.turnover.entries/4*3,
	})
	s.turnover = turnover{entries: s.Entries, high: s.turnover.isHigh()}
}

// run writes the flush when its turn comes and, if that works, calls then
// before any later flush begins.
func (f *flush) run(then func() error) error {
	defer close(f.done)
	if f.previous != nil {
		<-f.previous.done
		f.previous = nil
	}
	defer func() { f.parts = nil }()
	if err := f.applyDrops(); err != nil {
		return err
	}
	if err := f.store.ingest(filesOf(f.parts), f.category()); err != nil {
		return err
	}
	for _, part := range f.parts {
		part.shard.writtenSeq.Store(part.upTo)
		if part.shard.mu.TryLock() { // an idle shard must still let go of its tombstones
			part.shard.settle()
			_ = part.shard.unlock() // a read error stays for the shard's next user
		}
	}
	f.compactDeleted()
	return then()
}

// category keeps large files out of the system's cache while few look-ups read Pebble.
// Filling that cache takes about as much processor time as making the files.
func (f *flush) category() vfs.DiskWriteCategory {
	const bytesPerMiss = 64 << 10                                                          // to cache so much costs about what one read of the disk does
	isScratch := func(p flushPart) bool { return p.table.id.owner() >= firstScratchOwner } // its query is about to scan it
	if size, _ := sizeOf(f.parts); int64(size) > fileBytes+f.misses*bytesPerMiss && !slices.ContainsFunc(f.parts, isScratch) {
		return disk.Uncached
	}
	return vfs.WriteCategoryUnspecified
}

func sizeOf(parts []flushPart) (bytes, entries int) {
	for _, part := range parts {
		for i := range part.pages {
			bytes, entries = bytes+part.pages[i].needed, entries+part.pages[i].count
		}
	}
	return bytes, entries
}

func (f *flush) applyDrops() error {
	s := f.store
	s.mu.Lock()
	due := 0
	var tables []tableID
	for ; due < len(s.drops) && s.drops[due].seq < f.seq; due++ {
		tables = append(tables, s.drops[due].table)
	}
	s.mu.Unlock()
	if due == 0 {
		return nil
	}
	slices.Sort(tables)
	tables = slices.Compact(tables)
	err := s.ingest([]fileWriter{func(w *sstable.Writer) (err error) {
		for _, id := range tables {
			err = errors.Join(err, w.DeleteRange(id.bounds()))
		}
		return err
	}}, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.drops = s.drops[due:]
	s.mu.Unlock()
	s.compactLater(tables)
	return nil
}

func (id tableID) bounds() (lower, upper []byte) {
	first, end := shardPrefix(id, 0), shardPrefix(id, KeyGroups)
	return first[:], end[:]
}

type fileWriter func(*sstable.Writer) error

// filesOf deals parts over files, which do not overlap. It halves them at the same
// keys in every flush, so that Pebble can merge one range without all the others.
func filesOf(parts []flushPart) []fileWriter {
	if len(parts) == 0 {
		return nil
	}
	size, changed := sizeOf(parts)
	var stored int64
	for _, part := range parts {
		stored += part.entries
	}
	// A file of several parts lies over all that is stored between them, and is merged with it.
	if (size > fileBytes || stored*int64(size/(changed+1)) > 8*fileBytes) && len(parts) > 1 {
		first := parts[0].place()
		highest := bits.Len64(first^parts[len(parts)-1].place()) - 1
		half := slices.IndexFunc(parts, func(p flushPart) bool { return (p.place()^first)>>highest != 0 })
		return append(filesOf(parts[:half]), filesOf(parts[half:])...)
	}
	return []fileWriter{func(w *sstable.Writer) error {
		for i := range parts {
			if err := parts[i].write(w); err != nil {
				return err
			}
		}
		return nil
	}}
}

// place rises with the part's keys.
func (p *flushPart) place() uint64 {
	id := p.table.id
	return uint64(id.owner())<<32 | uint64(uint32(id))<<groupBits | uint64(p.shard.prefix[prefixBytes-1])
}

func (p *flushPart) write(w *sstable.Writer) (err error) {
	written := p.shard.writtenSeq.Load() // an earlier flush may have ended since
	pages, without := p.pages, uint64(flagTombstone)
	if p.wipedSeq > written {
		// Keys in the same file have the same sequence number, and so survive this.
		bounds := p.shard.bounds()
		if err := w.DeleteRange(bounds.LowerBound, bounds.UpperBound); err != nil {
			return err
		}
		p.deletions = p.entries + 1
	} else {
		pages, without = slices.DeleteFunc(pages, func(p page) bool { return p.seq <= written }), flagClean
	}
	key := slices.Clone(p.shard.prefix[:])
	var value []byte
	for e := range inOrder(sortEntries(pages, without), pages) {
		key = append(key[:prefixBytes], e.Key()...)
		if e.has(flagTombstone) {
			p.deletions++
			err = w.Delete(key)
		} else {
			value = appendStored(value[:0], e)
			err = w.Set(key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ingest writes files and adds them to Pebble, all or none.
func (s *Store) ingest(files []fileWriter, category vfs.DiskWriteCategory) error {
	if len(files) == 0 {
		return nil
	}
	fs := s.options.FS
	paths := make([]string, len(files))
	var writers errgroup.Group
	writers.SetLimit(s.options.Workers)
	for i, fill := range files {
		paths[i] = fs.PathJoin(s.options.Dir, fmt.Sprintf("flush-%d.tmp", i))
		writers.Go(func() error { return s.writeFile(paths[i], category, fill) })
	}
	err := writers.Wait()
	if err == nil {
		err = s.db.Ingest(context.Background(), paths)
		s.files.noteAdded()
	}
	for _, path := range paths {
		_ = s.written.Remove(path) // Ingest has taken all but the empty ones
	}
	return err
}

func (s *Store) writeFile(path string, category vfs.DiskWriteCategory, fill fileWriter) error {
	file, err := s.pebbleOptions.FS.Create(path, category)
	if err != nil {
		return err
	}
	w := sstable.NewWriter(objstorageprovider.NewFileWritable(file), s.pebbleOptions.MakeWriterOptions(0, s.db.TableFormat()))
	return errors.Join(fill(w), w.Close())
}
