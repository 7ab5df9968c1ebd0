package state

import (
	"bytes"
	"context"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/sstable/block/blockkind"
)

// expect notes which of these keys the next prefetch must read from Pebble.
func (s *shard) expect(keys *Keys, places []int32) {
	for _, i := range places {
		s.warmed += s.filter.warm(keys.hashes[i])
	}
	for _, i := range places {
		if key := keys.At(int(i)); s.mayBeCold(key) {
			if _, e := s.find(key); e == nil {
				s.misses = append(s.misses, key)
			}
		}
	}
}

// loadExpected reads the keys that expect has noted.
func (s *shard) loadExpected() {
	const fewKeys = 4
	slices.SortFunc(s.misses, func(a, b Key) int { return bytes.Compare(a.Bytes, b.Bytes) })
	left := slices.CompactFunc(s.misses, func(a, b Key) bool { return a.hash == b.hash && bytes.Equal(a.Bytes, b.Bytes) })
	if len(left) >= fewKeys && !s.scanPays() {
		left = s.loadFromFiles(left)
	}
	for _, key := range left {
		if _, e := s.find(key); e == nil && s.cold > 0 { // a scan may have brought it
			s.load(key)
		}
	}
	s.forgetExpected()
}

func (s *shard) forgetExpected() {
	clear(s.misses)
	s.misses = s.misses[:0]
}

// loadFromFiles loads sorted keys that are not in memory, and returns those that it could not.
func (s *shard) loadFromFiles(keys []Key) (left []Key) {
	var buffers block.BufferPool
	buffers.Init(4)
	defer buffers.Release()
	left = keys
	absent := s.store.files.newestFirst(s, func(f file) bool {
		from, to := s.within(f, left)
		missing, err := s.loadFromFile(f, &buffers, left[from:to])
		left = slices.Delete(left, from+missing, to)
		return err == nil && len(left) > 0
	})
	for ; absent && len(left) > 0; left = left[1:] {
		s.missedInVain()
		s.adoptAbsent(left[0])
	}
	s.reads += int64(len(keys) - len(left))
	s.seeks += int64(len(keys) - len(left))
	return left
}

// within returns the part of some sorted keys that lies between a file's first and last.
func (s *shard) within(f file, keys []Key) (from, to int) {
	compare := func(key Key, bound []byte) int { return bytes.Compare(key.Bytes, bound) }
	if first, ours := bytes.CutPrefix(f.Smallest.UserKey, s.prefix[:]); ours {
		from, _ = slices.BinarySearchFunc(keys, first, compare)
	}
	last, ours := bytes.CutPrefix(f.Largest.UserKey, s.prefix[:])
	if !ours {
		return from, len(keys)
	}
	to, found := slices.BinarySearchFunc(keys, last, compare)
	if found {
		to++
	}
	return from, to
}

// loadFromFile loads the keys that a file has a version of. It moves the others to the
// front, in order, and returns how many they are.
func (s *shard) loadFromFile(f file, buffers *block.BufferPool, keys []Key) (missing int, err error) {
	if len(keys) == 0 {
		return 0, nil
	}
	var filter []byte
	if f.level < lastLevel || s.seeksAbsentKeys() {
		stored, err := f.readFilter()
		if err != nil {
			return len(keys), err
		}
		defer stored.Release()
		filter = stored.BlockData()
	}
	var versions sstable.Iterator
	for _, key := range keys {
		found := false
		if err == nil && (filter == nil || storedMayHold(filter, key.hash)) {
			if versions == nil {
				if versions, err = f.versions(buffers, s.bounds()); err != nil {
					return len(keys), err
				}
				defer versions.Close()
			}
			found, err = s.loadVersion(versions, key)
		}
		if !found {
			keys[missing] = key
			missing++
		}
	}
	return missing, err
}

func (s *shard) loadVersion(versions sstable.Iterator, key Key) (found bool, err error) {
	kv := versions.SeekGE(s.storedKey(key), 0)
	if kv == nil || !bytes.Equal(kv.K.UserKey, s.sought) {
		return false, versions.Error()
	}
	stored, _, err := kv.Value(nil)
	if err == nil && !s.adoptVersion(key, kv.Kind(), stored) {
		s.missedInVain()
	}
	return err == nil, err
}

// adoptVersion brings a key's present version into memory, and reports whether that is a value.
func (s *shard) adoptVersion(key Key, kind pebble.InternalKeyKind, stored []byte) (isValue bool) {
	if isValue = kind == pebble.InternalKeyKindSet || kind == pebble.InternalKeyKindSetWithDelete; isValue {
		s.adoptStored(key, stored)
	} else {
		s.adoptAbsent(key)
	}
	return isValue
}

// readFilter keeps the filter in Pebble's cache.
func (f file) readFilter() (block.BufferHandle, error) {
	where, err := f.filter()
	if err != nil {
		return block.BufferHandle{}, err
	}
	return f.BlockReader().Read(context.Background(), block.NoReadEnv, nil, where, blockkind.Filter, func(*block.Metadata, []byte) error { return nil })
}
