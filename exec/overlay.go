package exec

import (
	"context"
	"encoding/binary"
	"sync"

	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/state"
)

// Overlay is what one transaction has locked and written in one table. It lies
// in scratch state, so a transaction of any size takes bounded memory.
//
// Its methods take rows with all the table's columns, and the number of the
// transaction's running statement, which counts from 1. Holds may be called by
// anyone at any time; the rest is for the transaction.
//
//	value: | status: 1 | last Lock call: 4 | last statement to write: 4 | the row, less its key |
//	stamp: the first statement to write, or 0
type Overlay struct {
	space    *state.Space
	revision *catalog.Relation
	locks    uint32
	wrote    bool
	// savepoint is the last Mark, and logged the groups that have something to undo.
	savepoint uint32
	logged    groupSet

	// mu keeps Holds from meeting a change to table or lone.
	mu sync.Mutex
	// table is nil for as long as lone can hold everything.
	table *state.Keyed
	lone  loneRow
	// codec and reader are made when first needed.
	codec  *rowCodec
	reader *rowReader
}

// What a transaction has done to a key.
const (
	onlyLocked = iota
	written
	deleted

	overlayHeader = 9
)

// NewOverlay returns an empty overlay for a table, held in space.
func NewOverlay(r *catalog.Relation, space *state.Space) *Overlay {
	return &Overlay{space: space, revision: r}
}

// As has the overlay, which may be nil, take and yield the columns of this revision of its table.
func (o *Overlay) As(r *catalog.Relation) *Overlay {
	if o != nil && o.revision != r {
		o.revision, o.codec, o.reader = r, nil, nil
	}
	return o
}

// open readies table, codec and reader.
func (o *Overlay) open() error {
	if o.reader != nil {
		return nil
	}
	if err := o.openTable(); err != nil {
		return err
	}
	codec := newTableCodec(o.revision)
	decode := func(out *output, r state.Record) error {
		if r.Value[0] != written {
			return nil
		}
		codec.decode(out.columns(), r.Key, r.Value[overlayHeader:])
		return out.add()
	}
	o.codec = codec
	o.reader = &rowReader{workers: 1, types: codec.types, keyOrder: upTo(len(codec.key)), sources: []rowSource{{o.table, decode}}}
	return nil
}

// Keyed is rows of a table with their keys worked out.
type Keyed struct {
	*batch.Batch
	keys state.Keys
	// dealt is nil for a single row, for which dealing would cost more than the rest.
	dealt *dealt
}

func keyedBy(rows *batch.Batch, columns []int) Keyed {
	keyed := Keyed{Batch: rows, keys: keysOf(rows, columns)}
	if rows.Len != 1 {
		keyed.dealt = newDealt(rows, keyed.keys)
	}
	return keyed
}

// each is eachKey for these rows.
func (k Keyed) each(table *state.Keyed, visit func(g *state.Group, row int32, key state.Key) error) error {
	if k.dealt != nil {
		return eachKey(table, k.dealt, visit)
	}
	key := k.keys.At(0)
	return locked(table, key.Group(), func(g *state.Group) error { return visit(g, 0, key) })
}

// WithKeys works out the keys of rows.
func (o *Overlay) WithKeys(rows *batch.Batch) Keyed { return keyedBy(rows, o.revision.Key) }

// Holds reports whether any of the keys is locked here.
func (o *Overlay) Holds(rows Keyed) (holds bool, err error) {
	o.mu.Lock()
	table, holds := o.table, o.lone.isAmong(rows)
	if o.mu.Unlock(); table == nil {
		return holds, nil
	}
	err = rows.each(table, func(g *state.Group, _ int32, key state.Key) error {
		holds = holds || g.Get(key) != nil
		return nil
	})
	return holds, err
}

// Repeat says what a statement has already done with the key of a row.
type Repeat uint8

// The cases of Repeat.
const (
	FirstTime      Repeat = iota
	EarlierInBatch        // an earlier row of the same call has the key
	AlreadyWritten        // the statement has written or deleted it
)

// Lock notes the keys as held.
func (o *Overlay) Lock(rows Keyed, statement int) ([]Repeat, error) {
	o.locks++
	repeats := make([]Repeat, rows.Len)
	if o.lockLone(rows) {
		return repeats, nil
	}
	if err := o.open(); err != nil {
		return nil, err
	}
	return repeats, rows.each(o.table, func(g *state.Group, row int32, key state.Key) error {
		o.remember(g, key)
		e, _ := g.Upsert(key, overlayHeader)
		switch value := e.Value(); {
		case binary.LittleEndian.Uint32(value[1:]) == o.locks:
			repeats[row] = EarlierInBatch
		case binary.LittleEndian.Uint32(value[5:]) == uint32(statement):
			repeats[row] = AlreadyWritten
		}
		binary.LittleEndian.PutUint32(e.Value()[1:], o.locks)
		return nil
	})
}

// Write records rows that are added, and deletes the keys of those taken back.
func (o *Overlay) Write(rows Keyed, statement int) error {
	if o.wrote = true; o.writeLone(rows, statement) {
		return nil
	}
	if err := o.open(); err != nil {
		return err
	}
	return o.store(o.table, o.codec, rows, statement)
}

func (o *Overlay) store(table *state.Keyed, codec *rowCodec, rows Keyed, statement int) error {
	value := make([]byte, overlayHeader, 64)
	binary.LittleEndian.PutUint32(value[5:], uint32(statement))
	return rows.each(table, func(g *state.Group, row int32, key state.Key) error {
		if value, value[0] = value[:overlayHeader], deleted; rows.Weight(int(row)) > 0 {
			value[0] = written
			value = codec.appendRest(value, rows.Batch, int(row))
		}
		o.remember(g, key)
		e, _ := g.Resize(key, len(value))
		copy(e.Value(), value)
		if e.Stamp() == 0 {
			e.SetStamp(int64(statement))
		}
		return nil
	})
}

// unwritten returns the rows whose key no statement before this one has written.
func (o *Overlay) unwritten(rows Keyed, statement int) ([]int32, error) {
	kept := make([]bool, rows.Len)
	err := rows.each(o.table, func(g *state.Group, row int32, key state.Key) error {
		e := g.Get(key)
		kept[row] = e == nil || e.Stamp() == 0 || e.Stamp() >= int64(statement)
		return nil
	})
	return marked(kept), err
}

// Over returns the table as the transaction sees it when a statement starts,
// given its committed rows. Closing the result closes those too.
func (o *Overlay) Over(committed *Snapshot, statement int) (*Snapshot, error) {
	if !o.wrote {
		return committed, nil
	}
	var own *Snapshot
	err := o.open()
	if err == nil {
		o = &Overlay{table: o.table, revision: o.revision, reader: o.reader} // a cursor may outlast this revision
		own, err = o.reader.snapshot(0)
	}
	if err != nil {
		committed.Close()
		return nil, err
	}
	return &Snapshot{
		close: func() { committed.Close(); own.Close() },
		scan: func(ctx context.Context, put func(*batch.Batch) error) error {
			err := committed.scan(ctx, func(b *batch.Batch) error {
				rows, err := o.unwritten(o.WithKeys(b), statement)
				if err != nil {
					return err
				}
				return put(b.Keep(rows))
			})
			if err != nil {
				return err
			}
			return own.scan(ctx, put)
		},
	}, nil
}

// Own is Flow.Lookup on just the rows that the transaction has written.
func (o *Overlay) Own(keys *batch.Batch) (*batch.Batch, []int32, error) {
	if err := o.open(); err != nil {
		return nil, nil, err
	}
	return o.reader.lookup(keys, 0, false)
}

// Lookup is Flow.Lookup on the table as the transaction sees it now. It reads each
// key either here or in the flow.
func (o *Overlay) Lookup(committed *Flow, keys *batch.Batch, now int64) (*batch.Batch, []int32, error) {
	if !o.wrote {
		return o.lookUpIn(committed, keys, now)
	}
	if err := o.open(); err != nil {
		return nil, nil, err
	}
	const anyStatement = 1 << 31
	unwritten, err := o.unwritten(keyedBy(keys, o.reader.keyOrder), anyStatement)
	switch {
	case err != nil:
		return nil, nil, err
	case len(unwritten) == keys.Len:
		return o.lookUpIn(committed, keys, now)
	case len(unwritten) == 0:
		return o.Own(keys)
	}
	rows, places, err := o.lookUpIn(committed, keys.Take(unwritten), now)
	if err != nil {
		return nil, nil, err
	}
	own, ownPlaces, err := o.Own(keys)
	if err != nil {
		return nil, nil, err
	}
	merged := batch.New(o.codec.types, rows.Len+own.Len)
	merged.AppendBatch(rows)
	merged.AppendBatch(own)
	for _, place := range places {
		merged.Born = append(merged.Born, int64(unwritten[place]))
	}
	for _, place := range ownPlaces {
		merged.Born = append(merged.Born, int64(place))
	}
	rows, places = inKeyOrder(merged, keys.Len)
	return rows, places, nil
}

func (o *Overlay) lookUpIn(committed *Flow, keys *batch.Batch, now int64) (*batch.Batch, []int32, error) {
	rows, places, err := committed.Lookup(keys, now, false)
	if err == nil && len(rows.Columns) != len(o.revision.Columns) {
		rows = o.revision.Layout().Fit(rows)
	}
	return rows, places, err
}
