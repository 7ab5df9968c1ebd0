package state

import (
	"bytes"
	"encoding/binary"
	"iter"
	"runtime"
	"slices"
)

// sortItem is something to sort by its head. For an entry that is the start of its
// key, its place is that of its page in some list, and its extent is its offset there.
type sortItem struct {
	head uint64
	// An array here would be built on the stack, where reading it back waits for every earlier store.
	place, extent uint32
}

func (e sortItem) in(pages []page) Entry { return pages[e.place].data[e.extent:] }

// inOrder yields the entries of a list. They lie all over memory, so it reads each
// run of them ahead, with loads that do not wait for one another.
func inOrder(list []sortItem, pages []page) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for run := range slices.Chunk(list, 32) {
			var warmed byte
			for _, e := range run {
				warmed += e.in(pages)[headerBytes-1]
			}
			runtime.KeepAlive(warmed)
			for _, e := range run {
				if !yield(e.in(pages)) {
					return
				}
			}
		}
	}
}

// sortEntries lists the entries of pages in key order, but for those with one
// of the flags in without.
func sortEntries(pages []page, without uint64) []sortItem {
	count := 0
	for i := range pages {
		count += pages[i].count
	}
	list := make([]sortItem, 0, count)
	for number := range pages {
		for offset, e := range pages[number].entries() {
			if !e.has(without) {
				list = append(list, sortItem{keyHead(e.Key()), uint32(number), uint32(offset)})
			}
		}
	}
	sortFrom(0, list, pages)
	return list
}

// sortFrom sorts entries whose keys are the same before depth, and whose heads come next.
func sortFrom(depth int, list []sortItem, pages []page) {
	sorted, _ := sortByHead(list, nil)
	copy(list, sorted)
	for start := 0; start < len(list); {
		end := start + 1
		for end < len(list) && list[end].head == list[start].head {
			end++
		}
		if end > start+1 {
			sortTies(depth+8, list[start:end], pages)
		}
		start = end
	}
}

// sortTies sorts entries whose keys are the same before depth. Many, as composite and
// text keys give, go by their next bytes, which reads each key once and not for each comparison.
func sortTies(depth int, list []sortItem, pages []page) {
	const few, deepest = 48, 128
	if len(list) <= few || depth >= deepest {
		slices.SortFunc(list, func(a, b sortItem) int { return bytes.Compare(a.in(pages).Key(), b.in(pages).Key()) })
		return
	}
	for i := range list {
		key := list[i].in(pages).Key()
		list[i].head = keyHead(key[min(depth, len(key)):])
	}
	sortFrom(depth, list, pages)
}

func keyHead(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var head [8]byte
	copy(head[:], key)
	return binary.BigEndian.Uint64(head[:])
}

// sortByHead is a stable radix sort that skips the bytes in which no heads differ. It
// is several times faster than comparing, and sorting is most of a flush. The result lies
// in the memory of list or of spare; it also returns the other.
func sortByHead(list, spare []sortItem) (sorted, other []sortItem) {
	var differing uint64
	for _, e := range list {
		differing |= e.head ^ list[0].head
	}
	if differing == 0 {
		return list, spare
	}
	spare = slices.Grow(spare[:0], len(list))[:len(list)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, e := range list {
			next[byte(e.head>>shift)]++
		}
		start := 0
		for digit, n := range next {
			next[digit], start = start, start+n
		}
		for _, e := range list {
			digit := byte(e.head >> shift)
			spare[next[digit]] = e
			next[digit]++
		}
		list, spare = spare, list
	}
	return list, spare
}
