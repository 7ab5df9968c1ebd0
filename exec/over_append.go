package exec

import (
	"bytes"
	"encoding/binary"
	"slices"

	"ebb/internal/batch"
	"ebb/sql/types"
	"ebb/state"
)

// An over takes the rows of a stream key by key. Its summary of a key's rows lists them:
//
//	| length | sort key | length | row | length | sort key | ...

func (o *over) listRows(c *condenser, b *batch.Batch) *batch.Batch {
	if !o.classifyKeys(c, b) {
		return nil
	}
	c.sortRows()
	sortKeys, encoded := c.findSortKeys(b, o.order), &c.encoded
	encoded.Words, encoded.Data = encoded.Words[:0], encoded.Data[:0]
	for row := range b.Len {
		encoded.AppendData(o.codec.appendRest(encoded.Data, b, row))
	}
	lists := batch.NewVector(types.Bytea, len(c.first))
	lists.Data = make([]byte, 0, len(sortKeys.Data)+len(encoded.Data)+3*b.Len)
	for class := range c.first {
		list := lists.Data
		for _, row := range c.rowsOf(class) {
			list = appendSized(appendSized(list, sortKeys.Bytes(int(row))), encoded.Bytes(int(row)))
		}
		lists.AppendData(list)
	}
	return condensed(b, o.keys, c.first, lists)
}

// dealtRow is a row of a hand.
type dealtRow struct {
	in  *dealt
	row int32
}

func (r dealtRow) key() state.Key { return r.in.keys.At(int(r.row)) }

// arrivingRow is a row that is about to be stored.
type arrivingRow struct{ sortKey, encoded []byte }

// addByKey adds a group's rows of a hand. If they are the step's last it settles their keys.
func (v *overWalk) addByKey(w *keyedWork, h *hand, last bool) error {
	v.dealt = v.dealt[:0]
	defer func() { clear(v.dealt) }()
	for _, in := range h.batches {
		v.warmed = warm(in.Columns, in.rows[w.group])
		w.PrefetchMaps(mapRows, &in.keys, in.rows[w.group])
		for _, row := range in.rows[w.group] {
			v.dealt = append(v.dealt, dealtRow{in, row})
		}
	}
	w.out.expect(len(v.dealt))
	slices.SortStableFunc(v.dealt, func(a, b dealtRow) int { return bytes.Compare(a.key().Bytes, b.key().Bytes) })
	for rest := v.dealt; len(rest) > 0; {
		count := 1
		for count < len(rest) && bytes.Equal(rest[count].key().Bytes, rest[0].key().Bytes) {
			count++
		}
		v.bind(w, rest[0].key())
		if err := v.addToKey(rest[:count], last); err != nil {
			return err
		}
		rest = rest[count:]
	}
	return nil
}

func (v *overWalk) addToKey(rows []dealtRow, last bool) error {
	e, _, err := v.w.enter(rows[0].in, rows[0].row, 0)
	if err != nil {
		return err
	}
	hidden := v.w.hides(rows[0].in.Batch, rows[0].row)
	settles := last && !hidden && !e.Marked()
	if !settles && !hidden {
		v.unsettle(v.w, v.key, e)
	}
	arriving := v.sortArriving(rows)
	for ; len(arriving) > 0; arriving = arriving[1:] {
		v.place = appendPast(v.place[:0], arriving[0].sortKey)
		if frontier, _ := v.cutFrontier(e); settles && bytes.Compare(v.place, frontier) > 0 {
			break // it and the rest follow every stored row
		}
		v.place, v.encoded = append(v.place[:0], arriving[0].sortKey...), append(v.encoded[:0], arriving[0].encoded...)
		if err := v.change(e, +1, 0, hidden); err != nil {
			return err
		}
		if err := v.pace(len(v.encoded)); err != nil {
			return err
		}
		e = v.w.Edit(v.key)
	}
	if !settles {
		return nil
	}
	defer v.rows.dropAppended()
	serial := v.rows.Serial()
	for i, row := range arriving {
		v.place = binary.BigEndian.AppendUint64(append(v.place[:0], row.sortKey...), serial+uint64(i))
		v.stored = appendStoredRow(v.stored[:0], newRowHead[:], 0, row.encoded)
		v.rows.appended = append(v.rows.appended, overCell{v.rows.lasting(v.place), v.rows.lasting(v.stored)})
	}
	v.load(e)
	return v.settle()
}

// sortArriving returns the rows that those of a hand stand for, in the partition's order.
func (v *overWalk) sortArriving(rows []dealtRow) []arrivingRow {
	v.arriving, v.listed = v.arriving[:0], v.listed[:0]
	for _, r := range rows {
		var list []byte
		if summaries := r.in.Columns[len(v.columns):]; len(summaries) > 0 {
			list = summaries[0].Bytes(int(r.row))
		} else {
			start := len(v.listed)
			v.read(r.in.Batch, r.row)
			v.listed = appendSized(appendSized(v.listed, v.place), v.encoded)
			list = v.listed[start:]
		}
		for len(list) > 0 {
			var row arrivingRow
			row.sortKey, list = cutSized(list)
			row.encoded, list = cutSized(list)
			v.arriving = append(v.arriving, row)
		}
	}
	bySortKey := func(a, b arrivingRow) int { return bytes.Compare(a.sortKey, b.sortKey) }
	if !slices.IsSortedFunc(v.arriving, bySortKey) {
		slices.SortStableFunc(v.arriving, bySortKey)
	}
	return v.arriving
}
