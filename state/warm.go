package state

import (
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"golang.org/x/sync/errgroup"
)

// Warm brings the keys that were busy before the checkpoint into memory, since a replay is
// likely to need them. They fill the newest files, and reading those through costs far less
// than seeking each. What it cannot read is left for when it is needed.
func (s *Store) Warm() {
	const fewEntries = 1000
	s.mu.Lock()
	tables := s.sortedTables()
	s.mu.Unlock()
	var warmers errgroup.Group
	warmers.SetLimit(s.options.Workers)
	for _, t := range tables {
		for group := range t.shards {
			if sh := t.shards[group].Load(); sh != nil {
				warmers.Go(func() error {
					if sh.lock(); sh.cold > fewEntries {
						sh.warm()
					}
					return sh.unlock()
				})
			}
		}
	}
	_ = warmers.Wait() // a read error stays for the shard's next user
}

// warm reads files of Pebble's top level. The share of a file's keys that memory already
// has predicts how many the replay will find there, so it goes on while that share grows.
func (s *shard) warm() {
	const sample, worthwhileGain = 2000, 0.015
	var read, known int
	before := -1.0
	s.store.files.newestFirst(s, func(f file) bool {
		if f.level > 0 || s.cold == 0 || !s.hasRoomFor(int64(f.Size)) {
			return false
		}
		inFile, inMemory, err := s.loadWhole(f)
		if read, known = read+inFile, known+inMemory; err != nil || read < sample {
			return err == nil
		}
		share := float64(known) / float64(read)
		gain := share - before
		before, read, known = share, 0, 0
		return gain >= worthwhileGain
	})
}

// loadWhole loads the shard's keys in a file, and counts them and those that memory had.
func (s *shard) loadWhole(f file) (read, known int, err error) {
	var buffers block.BufferPool
	buffers.Init(4)
	defer buffers.Release()
	versions, err := f.versions(&buffers, s.bounds())
	if err != nil {
		return 0, 0, err
	}
	defer versions.Close()
	for kv := versions.SeekGE(s.prefix[:], 0); kv != nil; kv = versions.Next() {
		stored, _, err := kv.Value(nil)
		if err != nil {
			return 0, 0, err
		}
		read++
		key := NewKey(kv.K.UserKey[prefixBytes:])
		if _, e := s.find(key); e != nil {
			known++
		} else {
			s.adoptVersion(key, kv.Kind(), stored)
		}
	}
	return read, known, versions.Error()
}
