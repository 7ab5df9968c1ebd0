package exec

import (
	"ebb/internal/batch"
	"ebb/planner/plan"
)

// In a query that runs once the right input comes first, and is the only one
// stored. While it is small, and its rows need no note of their matches, it is
// held outside the store. That is cheaper to set up, lets every worker read every
// row, and keeps the order of the left input.

// maxHeldBytes is the memory that a held input may keep alive.
const maxHeldBytes = 4 << 20

// heldSide is the right input as it came and then, once the left one starts, as lists.
type heldSide struct {
	hands []*hand
	bytes int
	rowLists
}

// hold keeps more of the right input, or moves it all to the store.
func (j *join) hold(h *hand) error {
	const bytesPerRow = 64 // in keys and lists
	held := j.held
	held.hands = append(held.hands, h)
	for _, in := range h.batches {
		held.bytes += in.Size() + bytesPerRow*in.Len
		for c := range in.Columns {
			held.bytes += len(in.Columns[c].Data)
		}
	}
	if held.bytes <= maxHeldBytes {
		return nil
	}
	j.held = nil
	err := j.open()
	for i := 0; i < len(held.hands) && err == nil; i++ {
		err = j.apply(j.sides[rightSide], held.hands[i])
	}
	return err
}

// list turns the hands into lists.
func (h *heldSide) list(side *joinSide) {
	for _, hand := range h.hands {
		for _, in := range hand.batches {
			for row := range int32(in.Len) {
				if side.canMatch(in, row) {
					h.add(side, in, row)
				}
			}
		}
	}
	h.hands = nil
}

func (j *join) probeHeld(wave Wave) error {
	own, held := j.sides[leftSide], j.held
	if held.list(j.sides[rightSide]); len(held.rows) == 0 && (j.kind == plan.Inner || j.kind == plan.Semi) {
		return j.enough()
	}
	pairs := wave.Rows() * max(1, len(held.rows)/max(1, len(held.lists)))
	waves := Gatherer{Emit: j.emit}
	err := j.produce(upTo(len(wave)), pairs, j.newOutput, waves.Add, func(i int, out *output) error {
		return j.probeBatch(wave[i], own, out)
	})
	if err != nil {
		return err
	}
	return waves.Flush()
}

func (j *join) probeBatch(b *batch.Batch, own *joinSide, out *output) error {
	w, rows := &joinWork{join: j, out: out}, Without(b.Len, nil)
	return w.probe(own, func(p *prober) error { return p.run(&dealt{Batch: b, keys: keysOf(b, own.Keys)}, rows) })
}

// putOutUnmatched ends a full join.
func (j *join) putOutUnmatched() error {
	side := j.sides[rightSide]
	if !side.solo {
		return nil
	}
	return j.eachStored(side, func(w *joinWork, key, _, value []byte) error {
		if side.matches(value) > 0 {
			return nil
		}
		columns := w.out.columns()
		for c := range side.offset {
			columns[c].AppendNull()
		}
		side.decode(side.within(columns), key, value)
		return w.out.add()
	})
}
