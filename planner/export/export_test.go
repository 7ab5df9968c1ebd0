package export_test

import (
	"strings"
	"testing"

	"ebb/internal/catalog"
	"ebb/planner"
	"ebb/planner/export"
	"ebb/sql"
	"ebb/sql/dialect"
	"ebb/sql/sqlerr"
	"ebb/test/golden"
)

const schema = `
CREATE STREAM clicks (id bigint, user_id bigint, url text, ts timestamp(3), WATERMARK FOR ts AS ts - INTERVAL '5 seconds');
CREATE STREAM buys (id bigint, user_id bigint, amount numeric(10, 2), ts timestamp(3), WATERMARK FOR ts AS ts);
CREATE STREAM plain (k int, v int, at timestamptz);
CREATE TABLE users (id bigint PRIMARY KEY, name text NOT NULL, tags text[])`

// database plans statements against the relations that earlier ones have defined.
type database struct{ catalog *catalog.Catalog }

// run defines what text creates, and returns the script of its last statement if that has a query.
func (db *database) run(text string) (script []string, err error) {
	statements, err := dialect.Parse(sql.Postgres, sql.Postgres, text)
	for _, statement := range statements {
		c := &planner.Context{Catalog: db.catalog, Dialect: statement.Dialect}
		switch tree := statement.Tree.(type) {
		case *sql.Set:
		case *sql.Explain:
			script, err = c.Explain(tree)
		default:
			defined, refusal := c.Define(tree)
			if refusal != nil {
				return nil, refusal
			}
			r := defined.Relation
			r.ID = catalog.ID(len(db.catalog.All()) + 1)
			if db.catalog = db.catalog.With(r); r.Continuous() {
				script, err = export.Flink(db.catalog, r)
			}
		}
	}
	return script, err
}

// TestScripts runs the files in testdata. A line of four equals signs parts the cases,
// and a case is statements, a line of four dashes and the script. Only scripts.txt
// has whole ones; the others leave out the heading's first lines and the sources.
func TestScripts(t *testing.T) {
	golden.Format{BetweenCases: "\n====\n", BeforeOutput: "\n----\n"}.Check(t, func(_ *testing.T, file string) func(string) string {
		return func(text string) string {
			lines, err := (&database{&catalog.Catalog{}}).run(schema + ";\n" + text)
			switch {
			case err != nil:
				return "ERROR " + string(sqlerr.From(err).Code) + ": " + sqlerr.From(err).Message
			case file == "scripts.txt":
				return strings.Join(lines, "\n")
			}
			return abridged(strings.Join(lines, "\n"))
		}
	})
}

// abridged keeps the first line of each note, a TTL if there is one, and the INSERT.
func abridged(script string) string {
	before, insert, _ := strings.Cut(script, "\nINSERT INTO ")
	var kept string
	for line := range strings.Lines(before) {
		if strings.HasPrefix(line, "-- * ") || strings.Contains(line, "state.ttl") && !strings.Contains(line, "'0 s'") {
			kept += line
		}
	}
	return kept + "INSERT INTO " + insert
}

func TestNestedFormsAreBounded(t *testing.T) {
	nested := strings.Repeat("round(", 40) + "v::float8" + strings.Repeat(")", 40)
	_, err := (&database{&catalog.Catalog{}}).run(schema + "; CREATE MATERIALIZED VIEW v AS SELECT " + nested + " FROM plain")
	if err == nil || sqlerr.From(err).Code != sqlerr.ProgramLimitExceeded {
		t.Errorf("got %v, want a limit to be exceeded", err)
	}
}
