package engine

import (
	"fmt"
	"testing"

	"ebb/internal/client"
	"ebb/sql/types"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// BenchmarkSmallStatements leaves out the network and the disk.
func BenchmarkSmallStatements(b *testing.B) {
	e, ctx := must(openOn(vfs.NewMem(), 1<<30, 2)), b.Context()
	defer e.Close()
	if err := e.Exec(ctx, `CREATE STREAM log (k bigint, note text); CREATE TABLE keyed (k bigint PRIMARY KEY, note text);
		CREATE TABLE counts (k bigint PRIMARY KEY, n bigint); INSERT INTO counts SELECT generate_series(0, 99999), 0;
		CREATE STREAM events (k bigint); INSERT INTO events SELECT generate_series(0, 999);
		CREATE MATERIALIZED VIEW totals AS SELECT k, count(*) FROM events GROUP BY k`); err != nil {
		b.Fatal(err)
	}
	session := must(e.Open(client.Login{User: FirstUser, Database: DatabaseName, Peer: deafPeer{}}))
	defer session.Close()
	prepare := func(text string) client.Statement {
		statement := must(session.Parse(text))[0]
		if _, _, err := statement.Prepare(nil); err != nil {
			b.Fatal(err)
		}
		return statement
	}
	runs, pipelined := 0, 1
	run := func(statement client.Statement, params ...types.Value) {
		if rows := must(statement.Execute(ctx, params)).Rows; rows != nil {
			must(rows.Next(ctx))
			rows.Close()
		}
		if runs++; runs%pipelined != 0 {
			return
		}
		if err := session.Sync(ctx); err != nil {
			b.Fatal(err)
		}
	}
	key := int64(0)
	for _, c := range []struct {
		name, text string
		keys       int64
	}{
		{"look-up", "SELECT count FROM totals WHERE k = %v", 1000},
		{"insert", "INSERT INTO log VALUES (%v, 'a note')", 1000},
		{"keyed-insert", "INSERT INTO keyed VALUES (%v, 'a note')", 1 << 62},
		{"update", "UPDATE counts SET n = n + 1 WHERE k = %v", 100_000},
		{"upsert", "INSERT INTO counts VALUES (%v, 1) ON CONFLICT (k) DO UPDATE SET n = counts.n + excluded.n", 100_000},
	} {
		prepared := func(b *testing.B) {
			for statement := prepare(fmt.Sprintf(c.text, "$1")); b.Loop(); key++ {
				run(statement, types.Value{Word: key % c.keys})
			}
		}
		pipelined = 1000
		b.Run(c.name+"/pipelined", prepared)
		pipelined = 1
		b.Run(c.name+"/prepared", prepared)
		b.Run(c.name+"/simple", func(b *testing.B) {
			for ; b.Loop(); key++ {
				run(prepare(fmt.Sprintf(c.text, key%c.keys)))
			}
		})
	}
}
