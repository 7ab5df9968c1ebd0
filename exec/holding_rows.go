package exec

import (
	"bytes"
	"encoding/binary"
	"slices"

	"ebb/internal/batch"
	"ebb/state"
	"ebb/ttl"
)

// The holdings of the operators that store whole rows. A row that is forgotten goes
// as it would on expiry or, where rows do not expire one by one, as if deleted.

// The row that may still be replaced takes its key with it.
func (f *keepEarliest) keptRows() []*holding {
	h := f.inputRows(0, f.keys, f.table, inEntries)
	h.part, h.forget = true, f.forgetKeys
	h.decode = func(out *heldRowsOut, r record) error {
		value := r.Value[f.sinceSize+timeBytes:]
		if len(value) == 0 {
			return nil
		}
		_, n := binary.Varint(value)
		_, m := binary.Uvarint(value[n:])
		f.codec.decode(out.columns(), r.Key, value[n+m:])
		return out.add(r, nil)
	}
	return []*holding{h}
}

// partitionRows starts a holding of the rows in maps, whose ids are their places.
func (p *partitioned) partitionRows() *holding {
	h := p.inputRows(0, p.keys, p.table, mapRows)
	h.part = true
	// A stored row may have more columns than the input.
	h.decoded, h.finish = p.codec.types, func(b *batch.Batch) (*batch.Batch, error) { return b.Pick(h.from), nil }
	h.decode = func(out *heldRowsOut, r record) error {
		_, encoded, _ := p.split(r.Value)
		p.codec.decode(out.columns(), r.Key, encoded)
		return out.add(r, r.member)
	}
	return h
}

func (t *topN) keptRows() []*holding {
	mapped, inline := t.partitionRows(), t.partitionRows()
	mapped.forget = t.forgetRow(func(_ *ranking, place []byte) []byte { return place })

	// The id of an inline row is | length | sort key | row |.
	inline.slot = inEntries
	inline.decode = func(out *heldRowsOut, r record) (err error) {
		value := r.Value[t.sinceSize:]
		if _, n := binary.Uvarint(value); len(value) == 0 || value[n] != layoutInline {
			return nil
		}
		for cells := value[inlineHeader:]; len(cells) > 0 && err == nil; {
			_, sortKey, encoded, rest := cutCell(cells)
			t.codec.decode(out.columns(), r.Key, encoded)
			cells, err = rest, out.add(r, append(appendSized(nil, sortKey), encoded...))
		}
		return err
	}
	inline.forget = t.forgetRow(func(r *ranking, id []byte) []byte {
		sortKey, wanted := cutSized(id)
		for place, stored := range r.rows.Ascend(sortKey) {
			if _, encoded, _ := r.split(stored); bytes.Equal(encoded, wanted) {
				return slices.Clone(place)
			}
		}
		return nil
	})
	return []*holding{mapped, inline}
}

func (t *topN) forgetRow(placeOf func(r *ranking, id []byte) []byte) func(int, *output, *foundRows) error {
	return t.forgetEach(func(w *keyedWork, gone *foundRows, row int) error {
		key, id := gone.at(row)
		return t.hook(func(r *ranking, e state.Entry) error {
			if r.layout == layoutInline {
				if err := r.moveToMaps(e); err != nil {
					return err
				}
			}
			place := placeOf(r, id)
			stored, _ := r.rows.Get(place)
			w.expired++
			err := r.drop(place, stored)
			if e = r.saveCuts(); !w.hides(gone.Batch, int32(row)) {
				t.unsettle(w, key, e)
			}
			return err
		})(w, key, w.Edit(key))
	})
}

// An over whose output only grows cannot do without a row, as later ones build on it.
func (o *over) keptRows() []*holding {
	if o.node.AppendOnly {
		return nil
	}
	h := o.partitionRows()
	h.forget = o.forgetEach(func(w *keyedWork, gone *foundRows, row int) error {
		key, place := gone.at(row)
		e := w.Edit(key)
		if !w.hides(gone.Batch, int32(row)) {
			o.unsettle(w, key, e)
		}
		w.expired++
		return o.hook(func(v *overWalk) error { return v.drop(place) })(w, key, e)
	})
	return []*holding{h}
}

// drop deletes a row that has been settled. place must not lie in a map.
func (v *overWalk) drop(place []byte) error {
	stored, _ := v.rows.Get(place)
	if bytes.Compare(place, v.frontier) < 0 {
		v.changed.Put(place, nil)
		for _, s := range v.sliding {
			s.count(place, stored, -1)
		}
	}
	err := v.takeBack(stored)
	v.remove(place, stored)
	v.store()
	return err
}

func (n *whileNow) keptRows() (list []*holding) {
	for _, slot := range []int{mapWaiting, mapShowing} {
		h := n.inputRows(0, nil, n.table, slot)
		h.listed = true
		h.decode = func(out *heldRowsOut, r record) error {
			batch.DecodeRow(out.columns(), n.all, r.member[8:])
			r.Stamp = ttl.Never
			return out.add(r, r.member)
		}
		h.forget = func(group int, out *output, gone *foundRows) error {
			return n.inGroup(group, func(s *schedule) (err error) {
				rows := s.Map(state.Key{}, slot)
				for row := 0; row < gone.Len && err == nil; row++ {
					_, member := gone.at(row)
					if slot == mapShowing {
						err = s.repeat(out, member[8:len(member)-8], -1, orderedAt(member[len(member)-8:]), countIn(rows, member))
					}
					rows.Delete(member)
				}
				return err
			})
		}
		list = append(list, h)
	}
	return list
}
