package planner_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"ebb/internal/catalog"
	"ebb/planner"
	"ebb/planner/plan"
	"ebb/sql"
	"ebb/sql/postgres"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
	"ebb/test/golden"
)

const schema = `
CREATE STREAM clicks (id bigint, user_id bigint, url text, ts timestamptz, WATERMARK FOR ts AS ts - INTERVAL '5 seconds');
CREATE STREAM buys (id bigint, user_id bigint, amount numeric(10, 2), ts timestamptz, WATERMARK FOR ts AS ts);
CREATE STREAM plain (k int, v int, at timestamp);
CREATE TABLE users (id bigint PRIMARY KEY, name text NOT NULL, city text DEFAULT 'Oslo', tags text[]);
CREATE TABLE orders (id int PRIMARY KEY, user_id bigint, amount int, placed timestamptz);
CREATE TABLE pairs (a int, b varchar(5), note text, PRIMARY KEY (a, b));
CREATE TABLE bag (k int, v int)`

// database plans statements against the relations that earlier ones have defined.
type database struct {
	catalog *catalog.Catalog
	lastID  catalog.ID
}

func newDatabase(tb testing.TB) *database {
	tb.Helper()
	db := &database{catalog: &catalog.Catalog{}}
	for statement := range strings.SplitSeq(schema, ";") {
		if _, err := db.run(tb, statement); err != nil {
			tb.Fatal(err)
		}
	}
	return db
}

func parseOne(text string) (sql.Statement, error) {
	statements, err := postgres.Parse(text)
	if err != nil {
		return nil, err
	}
	return statements[0], nil
}

func (db *database) context() *planner.Context {
	return &planner.Context{Catalog: db.catalog}
}

// run returns the plan of a statement, with its notices and parameters.
func (db *database) run(tb testing.TB, text string) ([]string, error) {
	tb.Helper()
	statement, err := parseOne(text)
	if err != nil {
		return nil, err
	}
	c := db.context()
	var defined *planner.Definition
	switch s := statement.(type) {
	case *sql.CreateTable, *sql.CreateView:
		if defined, err = c.Define(s); err == nil {
			db.lastID++
			defined.Relation.ID = db.lastID
		}
	case *sql.AlterOptions:
		r := db.catalog.Named(s.Name.Name)
		options, refusal := r.Options.Alter(r.Kind, s.Set, s.Reset)
		if refusal != nil {
			return nil, refusal
		}
		defined, err = c.Alter(r, options)
	default:
		lines, err := c.Explain(&sql.Explain{Statement: s})
		if len(c.Params) > 0 {
			lines = append(lines, fmt.Sprint("parameters: ", c.Params))
		}
		return lines, err
	}
	if err != nil {
		return nil, err
	}
	db.catalog = db.catalog.With(defined.Relation)
	return db.describe(tb, defined)
}

func (db *database) describe(tb testing.TB, defined *planner.Definition) ([]string, error) {
	tb.Helper()
	r := defined.Relation
	if !r.Continuous() {
		return []string{"columns: " + columnList(r.Visible())}, nil
	}
	checkStoredForm(tb, r)
	lines, err := db.context().Explain(&sql.Explain{View: sql.Name{Name: r.Name}})
	if r.LateColumns != nil {
		lines = append(lines, "late rows: "+columnList(r.LateColumns))
	}
	for _, notice := range defined.Notices {
		lines = append(lines, "NOTICE: "+notice.Message)
	}
	return lines, err
}

func columnList(columns []types.Column) string {
	var texts []string
	for _, c := range columns {
		texts = append(texts, c.Name+" "+c.Type.String())
	}
	return strings.Join(texts, ", ")
}

func checkStoredForm(tb testing.TB, r *catalog.Relation) {
	tb.Helper()
	p, err := plan.Unmarshal(r.Plan)
	if err != nil {
		tb.Fatal(err)
	}
	stored, err := plan.Marshal(p)
	if err != nil {
		tb.Fatal(err)
	}
	if again, err := plan.Unmarshal(stored); err != nil || !reflect.DeepEqual(again, p) {
		tb.Errorf("the plan of %s changed when it was stored and read again: %v\n%s\n%s", r.Name, err, r.Plan, stored)
	}
}

func describeError(text string, err error) []string {
	e := sqlerr.From(err)
	line := fmt.Sprintf("ERROR %s: %s", e.Code, e.Message)
	if e.Position > 0 {
		near, _, _ := strings.Cut(text[e.Position-1:], "\n")
		line += fmt.Sprintf(" (at %q)", near[:min(len(near), 12)])
	}
	return []string{line}
}

// TestCases runs the files in testdata. Blank lines part the cases, and a case is
// comments, a statement, a line of four dashes and the expected output.
func TestCases(t *testing.T) {
	golden.Format{BetweenCases: "\n\n", BeforeOutput: "\n----\n"}.Check(t, func(t *testing.T, _ string) func(string) string {
		db := newDatabase(t)
		return func(text string) string {
			lines, err := db.run(t, text)
			if err != nil {
				lines = describeError(text, err)
			}
			return strings.Join(lines, "\n")
		}
	})
}
