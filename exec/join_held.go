package exec

import (
	"sync"

	"ebb/state"
	"ebb/window"
)

// rowLists is rows of one input that lie outside the store, as a list of values for each
// key. They cannot be changed or removed, and have no members.
type rowLists struct {
	keys state.KeySet
	// lists has the places in rows of each key's first and last.
	lists  [][2]int32
	rows   []listedRow
	values []byte
}

// listedRow is where a value starts and ends, and the place of its key's next, or noRow.
type listedRow struct{ start, end, next int32 }

// add lists a row of in last under its key.
func (h *rowLists) add(side *joinSide, in *dealt, row int32) {
	start, place := len(h.values), int32(len(h.rows))
	h.values = side.appendValue(h.values, in, row)
	h.rows = append(h.rows, listedRow{int32(start), int32(len(h.values)), noRow})
	if key := h.keys.Place(in.keys.At(int(row))); int(key) == len(h.lists) {
		h.lists = append(h.lists, [2]int32{place, place})
	} else {
		list := &h.lists[key]
		h.rows[list[1]].next, list[1] = place, place
	}
}

// each yields the values that are held under a key.
func (h *rowLists) each(key state.Key, yield func(member, value []byte) bool) {
	if list, found := h.keys.Find(key); found {
		for at := h.lists[list][0]; at != noRow && yield(nil, h.values[h.rows[at].start:h.rows[at].end]); {
			at = h.rows[at].next
		}
	}
}

// walkHeld is walk over held rows.
func (p *prober) walkHeld(held *rowLists) (err error) {
	key := p.current().key
	held.each(p.key(key), func(_, value []byte) bool {
		if p.isFull() {
			if err = p.settle(); err != nil || p.isSatisfied() {
				return false
			}
		}
		p.offer(p.current(), p.find(key, nil, value))
		return true
	})
	return err
}

// Where windows are joined as they close, both inputs' rows come in the very step that
// retires them. Such passing rows are held, up to this much of an input in a key group.
const maxPassingBytes = 256 << 10

var passingLists = sync.Pool{New: func() any { return new(rowLists) }}

// passingBelow returns the time below which a new row of an input is a passing one.
func (j *join) passingBelow(side *joinSide) int64 {
	if side.Retire == nil || side.bandTime >= 0 || side.solo || !j.pairs || j.once() {
		return window.NoWatermark
	}
	for _, either := range j.sides {
		if either.updating || either.clearWhen != nil || either.Expiry.Policy.Micros != 0 {
			return window.NoWatermark
		}
	}
	return j.after(side.Retire.Watermark)
}

// holdPassing reports whether it has held a row, which then needs no storing.
func (p *prober) holdPassing(row int32) bool {
	if p.own.passingBelow == window.NoWatermark || p.own.retireTime(p.in, row) >= p.own.passingBelow {
		return false
	}
	held := &p.own.passing[p.group]
	if *held == nil {
		*held = passingLists.Get().(*rowLists)
	} else if len((*held).values)+len((*held).keys.Data) >= maxPassingBytes {
		return false
	}
	(*held).add(p.own, p.in, row)
	return true
}

// dropPassing ends a step.
func (s *joinSide) dropPassing() {
	for group, h := range s.passing {
		if s.passing[group] = nil; h != nil && cap(h.values) <= 2*maxPassingBytes {
			h.keys.Reset()
			h.lists, h.rows, h.values = h.lists[:0], h.rows[:0], h.values[:0]
			passingLists.Put(h)
		}
	}
}
