package database

import (
	"testing"

	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/engine/ledger"
	"ebb/sql/types"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestDroppedRelationsAreForgotten(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db := openOn(t, vfs.NewMem())
	defer db.Close()
	commit := func(txn *Txn, remembered int) {
		t.Helper()
		_, err := txn.Commit()
		if check(err); len(db.written.commits) != remembered {
			t.Fatalf("the last writes are %v, want %d", db.written.commits, remembered)
		}
	}
	stream := &catalog.Relation{Name: "s", Kind: catalog.Stream, Schema: catalog.PublicSchema, Columns: []catalog.Column{{Column: types.Column{Name: "n", Type: types.Int8}}}}
	rows := batch.New(stream.Types(), 1)
	rows.AppendValues(types.Value{Word: 1})

	txn := db.Begin()
	check(txn.Do(ledger.Op{Create: stream}))
	check(txn.Write(Prepare(stream, rows, db.Now())))
	commit(txn, 1)
	txn = db.Begin()
	check(txn.Do(ledger.Op{Drop: stream.ID}))
	commit(txn, 0)
}
