package state

import (
	"cmp"
	"slices"
)

// settle takes note of what other goroutines have finished: flushes, snapshots
// and filters.
func (s *shard) settle() {
	if written := s.writtenSeq.Load(); written > s.settledSeq {
		s.settledSeq = written
		for i := range s.pages {
			if p := &s.pages[i]; p.seq <= written {
				s.log.needed -= p.tombstones
				p.needed, p.tombstones = p.needed-p.tombstones, 0
			}
		}
	}
	if s.frozenSeq != s.flushedSeq && s.readers.Load() == 0 {
		s.frozenSeq = s.flushedSeq
	}
	s.filter.adopt()
}

// compact empties the sparsest pages while two fifths of the shard is waste. It
// does so in step with the waste that is made, so that a small commit pays little,
// and leaves to later calls what would hold a writer up.
func (s *shard) compact() {
	const maxBytes = 1 << 20
	s.owed += 4 * max(s.waste()-s.lastWaste, 0)
	defer func() { s.lastWaste = s.waste() }()
	allowed := s.log.needed*2/3 + minPageBytes
	if s.log.needed > maxBytes && s.store.hasPlenty() {
		allowed = 2 * s.log.needed // pages that are left alone often empty by themselves
	}
	if s.waste() <= allowed {
		s.owed = 0
		return
	}
	var sparse []int
	for number := range s.pages {
		if 10*s.pages[number].needed < 7*s.log.used(number) {
			sparse = append(sparse, number)
			if number == s.tail {
				s.tail = 0
			}
		}
	}
	slices.SortFunc(sparse, func(a, b int) int {
		return cmp.Compare(s.pages[a].needed*s.log.used(b), s.pages[b].needed*s.log.used(a))
	})
	paid := min(s.owed, maxBytes)
	s.owed -= paid
	for allowance := paid + 2*maxPageBytes; allowance > 0 && len(sparse) > 0; sparse = sparse[1:] {
		allowance -= s.log.used(sparse[0])
		s.vacate(sparse[0], func(at int, e Entry, _ uint64) {
			s.move(at, e, len(e.Value()), s.carried(at, e))
		})
	}
}

// evict drops from memory the pages up to seq that Pebble has.
func (s *shard) evict(seq uint64) {
	seq = min(seq, s.storedSeq())
	for number := range s.pages {
		if p := &s.pages[number]; p.data != nil && p.seq <= seq {
			s.vacate(number, func(at int, _ Entry, hash uint64) {
				s.remove(at)
				s.turnCold(hash)
			})
		}
	}
}

// vacate releases a page, after passing each entry that it still needs to rehome.
func (s *shard) vacate(number int, rehome func(at int, e Entry, hash uint64)) {
	p := s.pages[number] // a copy, as rehome may grow s.pages
	if p.count == 0 {
		s.release(number)
		return
	}
	// Their slots lie all over memory, so they are loaded first, all at once.
	var buffer [512]uint64
	hashes := buffer[:0]
	for _, e := range p.entries() {
		hashes = append(hashes, NewKey(e.Key()).hash)
	}
	for _, hash := range hashes {
		s.warmed += s.slots[s.home(fingerprint(hash))] + s.filter.warm(hash)
	}
	for offset, e := range p.entries() {
		at := s.slotOf(hashes[0], makeRef(number, offset))
		if e.has(flagTombstone) && p.seq <= s.settledSeq {
			s.remove(at)
		} else {
			rehome(at, e, hashes[0])
		}
		hashes = hashes[1:]
	}
	s.release(number)
}

// wipe empties the shard. Its part of Pebble goes with the next flush.
func (s *shard) wipe() {
	s.log, s.index, s.Counts, s.filter = log{}, index{}, Counts{}, coldFilter{}
	s.cold = 0
	if s.flushedSeq > 0 {
		s.wipedSeq = s.store.nextSeq()
	}
}
