package state

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// pile is the files of Pebble's top level that hold keys of one shard only.
type pile struct {
	lower, upper []byte
	files        int
	largest      uint64
}

// mergePiles follows a checkpoint. Where the same narrow ranges change again and again,
// Pebble would compact all of them at once, and one checkpoint would have to hold all
// the new files. This merges the highest piles sooner, a small share of the store each time.
func (s *Store) mergePiles() {
	const minFiles, share = 3, 40
	levels, err := s.db.SSTables()
	if err != nil || !s.merging.CompareAndSwap(false, true) {
		return
	}
	var chosen []*pile
	below := slices.Concat(levels[1:]...)
	left := s.DiskBytes() / share
	for _, p := range pilesOf(levels[0]) {
		written := int64(p.largest)
		for _, file := range below {
			if p.overlaps(file) {
				written += int64(file.Size)
			}
		}
		if p.files >= minFiles && written <= left {
			chosen, left = append(chosen, p), left-written
		}
	}
	s.background.Go(func() {
		defer s.merging.Store(false)
		for _, p := range chosen {
			s.warn("compacting state", s.compactRange(s.closing, p.lower, append(slices.Clip(p.upper), 0)))
		}
	})
}

// pilesOf returns the piles, highest first. It leaves out those under a file of several
// shards, which a compaction would have to take along with all that lies beneath it.
func pilesOf(files []pebble.SSTableInfo) []*pile {
	piles := map[string]*pile{}
	var wide []pebble.SSTableInfo
	for _, file := range files {
		lower, upper := file.Smallest.UserKey, file.Largest.UserKey
		prefix := lower[:prefixBytes]
		if !bytes.HasPrefix(upper, prefix) {
			wide = append(wide, file)
			continue
		}
		p := piles[string(prefix)]
		if p == nil {
			p = &pile{lower: lower, upper: upper}
			piles[string(prefix)] = p
		}
		p.lower, p.upper = slices.MinFunc([][]byte{p.lower, lower}, bytes.Compare), slices.MaxFunc([][]byte{p.upper, upper}, bytes.Compare)
		p.files, p.largest = p.files+1, max(p.largest, file.Size)
	}
	maps.DeleteFunc(piles, func(_ string, p *pile) bool {
		return slices.ContainsFunc(wide, p.overlaps)
	})
	return slices.SortedFunc(maps.Values(piles), func(a, b *pile) int { return cmp.Or(b.files-a.files, bytes.Compare(a.lower, b.lower)) })
}

func (p *pile) overlaps(file pebble.SSTableInfo) bool {
	return bytes.Compare(file.Smallest.UserKey, p.upper) <= 0 && bytes.Compare(file.Largest.UserKey, p.lower) >= 0
}
