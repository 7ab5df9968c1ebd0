package state

import (
	"encoding/binary"
	"sync"

	"ebb/ttl"
)

// Timers is a queue of byte strings, such as keys, ordered by time and then by
// when they were added.
//
// Those added together with the same time are stored as one member of a Map:
//
//	key:   | time + 1<<63: 8, big-endian | serial: 8, big-endian |
//	value: | length: varint | payload | length | payload | ...
type Timers struct {
	chunks Map
	next   int64
	// waiting is nil unless timers have been added since they were last stored.
	waiting *newTimers
}

// newTimers is timers on their way into chunks. Queues take turns with it, which keeps
// it in the processor's cache.
type newTimers struct {
	// Each of added has its time as its head, and the place and length of its payload in data.
	added, spare []sortItem
	data         []byte
	// Scratch space for store: where in added each chunk starts, and one chunk.
	starts []int
	chunk  []byte
}

var newTimerLists = sync.Pool{New: func() any { return new(newTimers) }}

const (
	chunkTimers = 256
	chunkBytes  = nodeBytes - 128
)

// firstPlaces counts from 0, to name every key of a chunk.
var firstPlaces = func() (places [chunkTimers]int32) {
	for i := range places {
		places[i] = int32(i)
	}
	return places
}()

// Add files a copy of payload under time.
func (t *Timers) Add(time int64, payload []byte) {
	if t.waiting == nil {
		t.waiting = newTimerLists.Get().(*newTimers)
	}
	n, start := t.waiting, len(t.waiting.data)
	n.data = append(binary.AppendUvarint(n.data, uint64(len(payload))), payload...)
	n.added = append(n.added, sortItem{uint64(time) ^ 1<<63, uint32(start), uint32(len(n.data) - start)})
	t.next = min(t.next, time)
}

// Next returns the earliest time, or ttl.Never if the queue is empty.
func (t *Timers) Next() int64 { return t.next }

// Pop takes out some of the payloads filed under Next, which it returns, and
// puts them in place of what into holds. The queue must not be empty.
func (t *Timers) Pop(into *Keys) int64 {
	into.Reset()
	return t.popMore(into, 1)
}

// popMore is Pop that adds to what into holds, and takes chunks until it has enough.
func (t *Timers) popMore(into *Keys, enough int) int64 {
	t.store()
	time := t.next
	t.take(into, time, enough)
	return time
}

// PopUntil is Pop for some of the payloads filed at or before a time, earliest first.
func (t *Timers) PopUntil(into *Keys, until int64) {
	into.Reset()
	t.store()
	t.take(into, until, chunkTimers)
}

// take moves chunks that are dated up to until, while it has not moved enough payloads.
func (t *Timers) take(into *Keys, until int64, enough int) {
	chunks := 0
	t.next, enough = ttl.Never, into.Len()+enough
	for key, chunk := range t.chunks.Ascend(nil) {
		if time := chunkTime(key); time > until || into.Len() >= enough {
			t.next = time
			break
		}
		for chunks++; len(chunk) > 0; {
			size, n := binary.Uvarint(chunk)
			into.Add(append(into.Data, chunk[n:n+int(size)]...))
			chunk = chunk[n+int(size):]
		}
	}
	t.chunks.DeleteFrom(nil, chunks)
}

// hasAsMany reports whether the times of that many of the earliest timers are accepted.
func (t *Timers) hasAsMany(wanted int64, accept func(time int64) bool) bool {
	t.store()
	reaches := func(count func(chunk []byte) int64) bool {
		left := wanted
		for key, chunk := range t.chunks.Ascend(nil) {
			if left <= 0 || !accept(chunkTime(key)) {
				break
			}
			left -= count(chunk)
		}
		return left <= 0
	}
	atMost := func([]byte) int64 { return chunkTimers }
	return reaches(atMost) && reaches(timersIn)
}

func timersIn(chunk []byte) (n int64) {
	for ; len(chunk) > 0; n++ {
		size, width := binary.Uvarint(chunk)
		chunk = chunk[width+int(size):]
	}
	return n
}

func chunkTime(key []byte) int64 { return int64(binary.BigEndian.Uint64(key) ^ 1<<63) }

// Clear empties the queue.
func (t *Timers) Clear() {
	t.chunks.Clear()
	*t = Timers{chunks: t.chunks, next: ttl.Never}
}

func (t *Timers) findNext() {
	t.next = ttl.Never
	if key, _, ok := t.chunks.First(); ok {
		t.next = chunkTime(key)
	}
}

func (t *Timers) store() {
	n := t.waiting
	if t.waiting = nil; n == nil {
		return
	}
	defer newTimerLists.Put(n)
	n.added, n.spare = sortByHead(n.added, n.spare)
	n.starts = n.starts[:0]
	for i, first, size := 0, 0, 0; i < len(n.added); i++ {
		if i == 0 || i-first == chunkTimers || n.added[i].head != n.added[first].head || size >= chunkBytes {
			n.starts, first, size = append(n.starts, i), i, 0
		}
		size += int(n.added[i].extent)
	}
	n.starts = append(n.starts, len(n.added))
	serial := t.chunks.Serial()
	t.chunks.AddSorted(len(n.starts)-1, func(i int) (key, value []byte) {
		timers := n.added[n.starts[i]:n.starts[i+1]]
		n.chunk = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(n.chunk[:0], timers[0].head), serial+uint64(i))
		for _, timer := range timers {
			n.chunk = append(n.chunk, n.data[timer.place:][:timer.extent]...)
		}
		return n.chunk[:16], n.chunk[16:]
	})
	n.added, n.data = n.added[:0], n.data[:0]
}
