package exec

import (
	"bytes"
	"encoding/binary"
	"slices"

	"ebb/internal/batch"
	"ebb/sql/types"
	"ebb/state"
)

// A rowKeeper is an operator that stores whole rows, besides or instead of entries.
type rowKeeper interface {
	keptRows() []*holding
}

// holdings returns all that the stage's operator stores.
func (s *stage) holdings() (list []*holding) {
	for _, k := range s.keyed {
		if list = append(list, k.entries()); k.anyKept {
			list = append(list, k.lastResults())
		}
	}
	if keeper, ok := s.operator.(rowKeeper); ok {
		list = append(list, keeper.keptRows()...)
	}
	return list
}

// inputRows starts a holding whose rows are those of an input.
func (s *stage) inputRows(input int, keys []int, table *state.Keyed, slot int) *holding {
	columns := s.node.Inputs[input].Columns
	return &holding{stage: s, input: input, columns: columns, from: upTo(len(columns)), keys: keys, table: table, slot: slot}
}

// entries has a row for each key: the key's columns, then those that describe it.
func (k *keyed) entries() *holding {
	h := &holding{
		stage: k.stage, input: k.input, keys: upTo(len(k.keys)), listed: true, expiry: k.expiry, table: k.table, slot: inEntries,
		from: slices.Concat(k.keys, slices.Repeat([]int{-1}, len(k.described))), forget: k.forgetKeys,
	}
	for _, c := range k.keys {
		h.columns = append(h.columns, k.node.Inputs[k.input].Columns[c])
	}
	h.columns = append(h.columns, k.described...)
	h.decode = func(out *heldRowsOut, r record) error {
		columns, key := out.columns(), r.Key
		for i, t := range k.keyTypes {
			var value types.Value
			value, key = types.DecodeKey(t, key)
			columns[i].Append(value)
		}
		if k.describe != nil {
			if err := k.describe(columns[len(k.keys):], r.Key, r.Value[k.sinceSize:]); err != nil {
				return err
			}
		}
		return out.add(r, nil)
	}
	return h
}

// forgetEach returns a holding's forget that calls act on each row, with the group locked.
func (k *keyed) forgetEach(act func(w *keyedWork, gone *foundRows, row int) error) func(int, *output, *foundRows) error {
	return func(group int, out *output, gone *foundRows) error {
		return locked(k.table, group, func(g *state.Group) (err error) {
			w := &keyedWork{keyed: k, Group: g, group: group, out: out, now: k.expiryNow(k.before), shownUpTo: k.lastShown()}
			for row := 0; row < gone.Len && err == nil; row++ {
				err = act(w, gone, row)
			}
			k.tally.add(tallyExpired, w.expired)
			return err
		})
	}
}

func (k *keyed) forgetKeys(group int, out *output, gone *foundRows) error {
	return k.forgetEach(func(w *keyedWork, gone *foundRows, row int) error {
		key, _ := gone.at(row)
		return w.forgetNow(key, false)
	})(group, out, gone)
}

// lastResults has the rows that ttl_on_expiry = 'keep' has set aside. A row's id is
// its stored form.
func (k *keyed) lastResults() *holding {
	h := &holding{stage: k.stage, input: k.input, columns: k.node.Columns, from: k.node.Copies(k.input), table: k.kept, slot: inEntries}
	for _, key := range k.keys {
		h.keys = append(h.keys, slices.Index(h.from, key))
	}
	all := upTo(len(k.types))
	h.decode = func(out *heldRowsOut, r record) (err error) {
		for rows := r.Value; len(rows) > 0 && err == nil; {
			_, n := binary.Varint(rows)
			rest := batch.DecodeRow(out.columns(), all, rows[n:])
			rows, err = rest, out.add(r, rows[:len(rows)-len(rest)])
		}
		return err
	}
	h.forget = func(group int, out *output, gone *foundRows) error {
		return locked(k.kept, group, func(g *state.Group) error {
			for row := range gone.Len {
				key, id := gone.at(row)
				if err := decodeKept(id, out, out.takeBack); err != nil {
					return err
				}
				rewrite(g, key, func(rows []byte) []byte { return k.withoutKept(rows, id) })
			}
			return nil
		})
	}
	return h
}

func (k *keyed) withoutKept(rows, row []byte) []byte {
	skipped, all, rest := batch.New(k.types, 0).Columns, upTo(len(k.types)), rows
	for !bytes.HasPrefix(rest, row) {
		_, n := binary.Varint(rest)
		rest = batch.DecodeRow(skipped, all, rest[n:])
	}
	return slices.Concat(rows[:len(rows)-len(rest)], rest[len(row):])
}

// rewrite replaces the value of a key, if it has one, by the new bytes that change
// returns. It deletes the entry if they are none.
func rewrite(g *state.Group, key state.Key, change func(value []byte) []byte) {
	e := g.Get(key)
	if e == nil {
		return
	}
	if value := change(e.Value()); len(value) == 0 {
		g.Delete(key)
	} else {
		e, _ = g.Resize(key, len(value))
		copy(e.Value(), value)
	}
}
