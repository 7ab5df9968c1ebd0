package engine

import (
	"testing"

	"ebb/internal/client"
	"ebb/sql"
	"ebb/sql/dialect"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestWhatUsesTheSessionHasOneWorker(t *testing.T) {
	const workers = 4
	e := must(openOn(vfs.NewMem(), 1<<30, workers))
	defer e.Close()
	if err := e.Exec(t.Context(), `CREATE TABLE t (n int, s text DEFAULT current_user);
		CREATE TABLE sets (s text DEFAULT set_config('a.b', 'c', false)); CREATE TABLE checks (s text CHECK (set_config('a.b', s, false) = s))`); err != nil {
		t.Fatal(err)
	}
	s := must(e.Open(client.Login{User: FirstUser, Database: DatabaseName, Peer: deafPeer{}})).(*session)
	defer s.Close()
	s.begin()
	c := must(s.catalog())
	for text, want := range map[string]int{
		"SELECT n, random() FROM t":                                                 workers,
		"SELECT set_config('a.b', s, false) FROM t":                                 1,
		"SELECT n FROM t WHERE s = current_setting('a.b')":                          1,
		"SELECT max(set_config('a.b', s, false)) FROM t GROUP BY n":                 1,
		"SELECT generate_series(1, length(current_setting(s))) FROM t":              1,
		"SELECT 1 FROM t a LEFT JOIN t b ON set_config(a.s, b.s, false) = 'x'":      1,
		"SELECT rank() OVER (ORDER BY pg_cancel_backend(n)) FROM t":                 1,
		"SELECT 1 FROM t a WHERE EXISTS (SELECT FROM t WHERE nextval(a.n + n) > 0)": 1,
	} {
		tree := must(dialect.Parse(sql.Postgres, sql.Postgres, text))[0].Tree.(*sql.Query)
		r := must(must(newRunnable(must(s.planning(c).Query(tree)).Plan)).open(s, s.env(t.Context(), nil)))
		if r.close(); r.workers != want {
			t.Errorf("%s has %d workers, want %d", text, r.workers, want)
		}
	}
	for name, want := range map[string]bool{"t": false, "sets": true, "checks": true} {
		if got := drawsFromSession(c.Holder(sql.Name{Name: name})); got != want {
			t.Errorf("COPY into %s takes one chunk at a time: %v, want %v", name, got, want)
		}
	}
}
