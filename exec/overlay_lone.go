package exec

import (
	"bytes"

	"ebb/internal/catalog"
	"ebb/state"
)

// loneRow is all of an overlay that has only locked one key, and perhaps then written it
// once. Most transactions do no more, and setting up state would cost more than the rest of them.
type loneRow struct {
	// keyed is the row that was locked or, if statement is not 0, written.
	keyed     Keyed
	statement int
	revision  *catalog.Relation
}

func (l *loneRow) isAmong(rows Keyed) bool {
	for row := 0; l.keyed.Batch != nil && row < rows.Len; row++ {
		if bytes.Equal(l.keyed.keys.At(0).Bytes, rows.keys.At(row).Bytes) {
			return true
		}
	}
	return false
}

// lockLone reports whether it has taken the place of Lock.
func (o *Overlay) lockLone(rows Keyed) bool {
	if !o.mayBeLone(rows) || o.lone.keyed.Batch != nil {
		return false
	}
	o.setLone(loneRow{keyed: rows})
	return true
}

// writeLone reports whether it has taken the place of Write.
func (o *Overlay) writeLone(rows Keyed, statement int) bool {
	if !o.mayBeLone(rows) || o.lone.statement != 0 || o.lone.keyed.Batch != nil && !o.lone.isAmong(rows) {
		return false
	}
	rows.Batch = rows.Detached() // COPY uses its buffers again
	o.setLone(loneRow{rows, statement, o.revision})
	return true
}

func (o *Overlay) mayBeLone(rows Keyed) bool {
	return o.table == nil && o.savepoint == 0 && rows.Len == 1
}

func (o *Overlay) setLone(row loneRow) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lone = row
}

// openTable moves the lone row into state, unless that has been done.
func (o *Overlay) openTable() error {
	if o.table != nil {
		return nil
	}
	table, err := o.space.Keyed(0, state.Shape{Maps: 1})
	switch l := o.lone; {
	case err != nil || l.keyed.Batch == nil:
	case l.statement != 0:
		// It came before any savepoint, so a new overlay stores it and nothing is logged.
		err = new(Overlay).store(table, newTableCodec(l.revision), l.keyed, l.statement)
	default:
		err = l.keyed.each(table, func(g *state.Group, _ int32, key state.Key) error {
			g.Upsert(key, overlayHeader)
			return nil
		})
	}
	if err == nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.table, o.lone = table, loneRow{}
	}
	return err
}
