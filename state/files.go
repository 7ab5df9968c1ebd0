package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"
)

// files opens Pebble's files for reading one at a time, which for many keys costs far
// less than Pebble's merging of them all. It is only a short cut: whatever goes wrong on
// it is left to Pebble's own iterator, which reports it.
type files struct {
	store   *Store
	options sstable.ReaderOptions

	mu sync.Mutex
	// levels is nil once Pebble has files that it lacks, or has deleted one.
	levels [][]pebble.SSTableInfo
	open   map[uint64]*openFile
}

const maxOpenFiles = 2048

// openFile is closed by the last of its users, of which files is one.
type openFile struct {
	*sstable.Reader
	users atomic.Int32
	// filter returns where the file's fileFilter lies.
	filter func() (block.Handle, error)
}

// file is an open file with its place in Pebble.
type file struct {
	*openFile
	*pebble.SSTableInfo
	level int
}

// newestFirst passes visit the files that may hold keys of a shard, while it returns true.
// The first version that it meets of a key is the present one. It reports whether visit saw
// them all, which it does not if one cannot be opened or deletes a range.
func (fs *files) newestFirst(s *shard, visit func(file) bool) (all bool) {
	list, all := fs.acquire(s.bounds())
	for _, f := range list {
		defer f.release()
	}
	return !slices.ContainsFunc(list, func(f file) bool { return !visit(f) }) && all
}

func (fs *files) acquire(bounds *pebble.IterOptions) (list []file, all bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.levels == nil {
		levels, err := fs.store.db.SSTables()
		if err != nil {
			return nil, false
		}
		slices.Reverse(levels[0]) // it comes oldest first
		fs.levels = levels
	}
	for level, infos := range fs.levels {
		for i := range infos {
			info := &infos[i]
			if bytes.Compare(info.Largest.UserKey, bounds.LowerBound) < 0 || bytes.Compare(info.Smallest.UserKey, bounds.UpperBound) >= 0 {
				continue
			}
			f, err := fs.opened(info)
			if err != nil || info.Virtual || f.Attributes.Has(sstable.AttributeRangeDels) {
				return list, false
			}
			f.users.Add(1)
			list = append(list, file{f, info, level})
		}
	}
	return list, true
}

func (fs *files) opened(info *pebble.SSTableInfo) (*openFile, error) {
	number := uint64(info.BackingSSTNum)
	if f := fs.open[number]; f != nil {
		return f, nil
	}
	for other := range fs.open {
		if len(fs.open) < maxOpenFiles {
			break
		}
		fs.drop(other)
	}
	disk := fs.store.pebbleOptions.FS
	handle, err := disk.Open(disk.PathJoin(fs.store.options.Dir, fmt.Sprintf("%s.sst", info.BackingSSTNum)))
	if err != nil {
		return nil, err
	}
	readable, err := sstable.NewSimpleReadable(handle)
	if err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	options := fs.options
	options.CacheOpts.FileNum = info.BackingSSTNum
	reader, err := sstable.NewReader(context.Background(), readable, options)
	if err != nil {
		return nil, errors.Join(err, readable.Close())
	}
	f := &openFile{Reader: reader, filter: sync.OnceValues(func() (block.Handle, error) { return findFilter(reader) })}
	f.users.Store(1)
	fs.open[number] = f
	return f, nil
}

func (f *openFile) release() {
	if f.users.Add(-1) == 0 {
		_ = f.Close() // it was only read
	}
}

func (fs *files) drop(number uint64) {
	if f := fs.open[number]; f != nil {
		delete(fs.open, number)
		f.release()
	}
}

// noteAdded must be called before any shard counts on the new files.
func (fs *files) noteAdded() {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.levels = nil
}

// noteDeleted closes a file, so that its room on the disk is freed.
func (fs *files) noteDeleted(deleted pebble.TableDeleteInfo) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.levels = nil
	fs.drop(uint64(deleted.FileNum))
	fs.options.CacheOpts.CacheHandle.EvictFile(deleted.FileNum)
}

func (fs *files) close() {
	for number := range fs.open {
		fs.drop(number)
	}
	fs.options.CacheOpts.CacheHandle.Close()
}

// versions returns an iterator whose blocks stay out of the cache: the entries that are
// worth keeping are kept as entries.
func (f file) versions(buffers *block.BufferPool, bounds *pebble.IterOptions) (sstable.Iterator, error) {
	return f.NewPointIter(context.Background(), sstable.IterOptions{
		Lower: bounds.LowerBound, Upper: bounds.UpperBound,
		Env:            sstable.ReadEnv{Block: block.ReadEnv{BufferPool: buffers}},
		ReaderProvider: sstable.MakeTrivialReaderProvider(f.Reader),
		BlobContext:    sstable.AssertNoBlobHandles,
	})
}
