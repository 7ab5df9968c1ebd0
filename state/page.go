package state

import (
	"cmp"
	"iter"
	"slices"
)

const (
	minPageBytes = 512
	maxPageBytes = 8 << offsetBits // a larger entry gets a page of its own
	offsetBits   = 13
)

// ref locates an entry: its page's number, then its offset in units of 8 bytes.
type ref uint32

func (r ref) page() int   { return int(r >> offsetBits) }
func (r ref) offset() int { return int(r&(1<<offsetBits-1)) * 8 }

func makeRef(page, offset int) ref { return ref(page<<offsetBits | offset/8) }

// page is a run of entries. A copy of the struct, taken by share, is a
// consistent view of it for as long as the page stays frozen.
type page struct {
	data []byte
	// seq orders the pages of all shards by when they were started.
	seq uint64
	// dead has a bit per 16 bytes, set where a replaced or deleted entry starts.
	dead       []uint64
	deadShared bool
	// needed counts the bytes of entries that cannot simply be dropped, and
	// tombstones those of them that can be once Pebble has the page.
	needed, tombstones int
	// count is the number of entries that are not dead.
	count int
}

func (p *page) isDead(offset int) bool {
	return p.dead != nil && p.dead[offset>>10]&(1<<(offset>>4&63)) != 0
}

func (p *page) markDead(offset int) {
	switch {
	case p.dead == nil:
		p.dead = make([]uint64, min(cap(p.data), maxPageBytes)>>10+1)
	case p.deadShared:
		p.dead = slices.Clone(p.dead)
	}
	p.deadShared = false
	p.count--
	p.dead[offset>>10] |= 1 << (offset >> 4 & 63)
}

func (p *page) share() page {
	p.deadShared = true
	return *p
}

// entries yields each current entry, tombstones included, with its offset.
func (p *page) entries() iter.Seq2[int, Entry] {
	return func(yield func(int, Entry) bool) {
		for offset := 0; offset < len(p.data); {
			e := Entry(p.data[offset:])
			if !p.isDead(offset) && !yield(offset, e) {
				return
			}
			offset += e.size()
		}
	}
}

// log holds a shard's pages.
type log struct {
	pages []page // by number; number 0 and those in free are empty
	free  []int
	tail  int // the page being filled, or 0

	footprint int // bytes allocated
	needed    int // the sum of the pages' needed
}

func (l *log) at(r ref) Entry { return l.pages[r.page()].data[r.offset():] }

// allocate returns zeroed room for an entry at the tail.
func (l *log) allocate(size int, nextSeq func() uint64) ref {
	if l.tail == 0 || cap(l.pages[l.tail].data)-len(l.pages[l.tail].data) < size {
		l.startPage(size, nextSeq())
	}
	p := &l.pages[l.tail]
	offset := len(p.data)
	p.data = p.data[:offset+size]
	p.count++
	p.needed += size
	l.needed += size
	return makeRef(l.tail, offset)
}

// startPage sizes pages to the shard, so that thousands of small tables stay small.
func (l *log) startPage(entrySize int, seq uint64) {
	if len(l.free) == 0 {
		if len(l.pages) == 0 {
			l.pages = make([]page, 1, 2)
		}
		l.free = append(l.free, len(l.pages))
		l.pages = append(l.pages, page{})
	}
	l.tail, l.free = l.free[len(l.free)-1], l.free[:len(l.free)-1]
	size := minPageBytes
	for size < maxPageBytes && size < max(l.needed/8, min(l.needed/2, 4<<10)) {
		size *= 2
	}
	if entrySize > size/4 {
		size = entrySize
	}
	l.pages[l.tail] = page{data: make([]byte, 0, size), seq: seq}
	l.footprint += size
}

func (l *log) release(number int) {
	p := &l.pages[number]
	l.footprint -= cap(p.data)
	l.needed -= p.needed
	*p = page{}
	l.free = append(l.free, number)
	if number == l.tail {
		l.tail = 0
	}
}

// share returns views of the pages after seq, oldest first.
func (l *log) share(after uint64) []page {
	var views []page
	for i := range l.pages {
		if l.pages[i].seq > after {
			views = append(views, l.pages[i].share())
		}
	}
	slices.SortFunc(views, func(a, b page) int { return cmp.Compare(a.seq, b.seq) })
	return views
}

// used returns the bytes of a page that can take no further entries.
func (l *log) used(number int) int {
	if number == l.tail {
		return len(l.pages[number].data)
	}
	return cap(l.pages[number].data)
}

// waste returns the bytes that compaction would give back.
func (l *log) waste() int {
	if l.tail == 0 {
		return l.footprint - l.needed
	}
	return l.footprint - l.needed - (cap(l.pages[l.tail].data) - l.used(l.tail))
}
