package postgres

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"ebb/sql"
	"ebb/sql/sqlerr"
	"ebb/sql/syntax"
	"ebb/test/golden"
)

// A file in testdata is a list of paragraphs: a line of SQL, then what it parses to.
var paragraphs = golden.Format{BetweenCases: "\n\n", BeforeOutput: "\n"}

func outcome(text string, expression bool) string {
	var tree any
	var err error
	if expression {
		tree, err = ParseExpr(text)
	} else {
		tree, err = Parse(text)
	}
	if err == nil {
		return dump(tree, false)
	}
	e := sqlerr.From(err)
	caret := ""
	if e.Position > 0 {
		caret = strings.Repeat(" ", utf8.RuneCountInString(text[:e.Position-1])) + "^\n"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s%s %s\nHINT %s", caret, e.Code, e.Message, e.Hint), "\nHINT ")
}

func TestFiles(t *testing.T) {
	paragraphs.Check(t, func(_ *testing.T, file string) func(string) string {
		return func(text string) string { return outcome(text, file == "expressions.txt") }
	})
}

func TestSpellingsAgree(t *testing.T) {
	for _, pair := range [][2]string{
		{"SELECT a BETWEEN 1 AND 2", "SELECT a >= 1 AND a <= 2"},
		{"SELECT a NOT BETWEEN SYMMETRIC 1 AND 2", "SELECT NOT (a >= 1 AND a <= 2 OR a >= 2 AND a <= 1)"},
		{"SELECT a NOT IN (1, 2)", "SELECT NOT a IN (1, 2)"},
		{"SELECT a NOT ILIKE b", "SELECT NOT a ~~* b"},
		{"SELECT a NOT SIMILAR TO b", "SELECT NOT a ~ similar_to_escape(b)"},
		{"SELECT a != b", "SELECT a OPERATOR(pg_catalog.<>) b"},
		{"SELECT (a, b) IS NOT NULL", "SELECT NOT a IS NULL AND NOT b IS NULL"},
		{"SELECT a IN (SELECT 1)", "SELECT a = ANY (SELECT 1)"},
		{"SELECT INTERVAL '5' MINUTES", "SELECT INTERVAL '5' MINUTE"},
		{"SELECT sum(a) OVER w WINDOW v AS (PARTITION BY b), w AS (v ORDER BY c)", "SELECT sum(a) OVER (PARTITION BY b ORDER BY c)"},
		{"SELECT 1 GROUP BY (a, b), c", "SELECT 1 GROUP BY a, b, c"},
		{"TABLE t", "SELECT * FROM t"},
		{"SELECT * FROM TABLE(HOP(TABLE s.t, DESCRIPTOR(ts), a, b)) x", "SELECT * FROM HOP(s.t, ts, a, b) AS x"},
		{"SELECT * FROM t u FOR SYSTEM_TIME AS OF proctime()", "SELECT * FROM t FOR SYSTEM_TIME AS OF proctime() AS u"},
		{"CREATE SINK s FROM v WITH (connector = blackhole)", "CREATE SINK s WITH ('connector' = 'blackhole') AS SELECT * FROM v"},
		{"CREATE MATERIALIZED VIEW v AS SELECT 1 EMIT ON WINDOW CLOSE", "CREATE MATERIALIZED VIEW v WITH (emit = 'on_close') AS SELECT 1 WITH DATA"},
		{"COPY t (a) TO STDOUT WITH CSV HEADER DELIMITER ';'", "COPY (SELECT a FROM t) TO STDOUT (FORMAT csv, HEADER, DELIMITER ';')"},
		{"UPDATE t SET (a, b) = (1, DEFAULT)", "UPDATE t SET a = 1, b = DEFAULT"},
		{"DROP TABLE " + strings.Repeat("é", 40), "DROP TABLE " + strings.Repeat("é", 31)},
		{"CLEAR -- why\n STATE /* what */ FROM v WHERE a", "clear state from V where a"},
		{"ALTER TABLE t SET (a = 'x'\n 'y')", "ALTER TABLE t SET (a = $q$xy$q$)"},
	} {
		if got, want := dump(mustParse(t, pair[0]), false), dump(mustParse(t, pair[1]), false); got != want {
			t.Errorf("%s\n got %s\nwant %s", pair[0], got, want)
		}
	}
}

func TestColumnNames(t *testing.T) {
	for expression, want := range map[string]string{
		"true": "?column?", "t.a": "a", "a::text": "a", "1::int": "int4", "INTERVAL '1' DAY": "interval",
		"(SELECT 1 x UNION SELECT 2)": "x", "(SELECT 1)::text": "?column?", "(VALUES (1))": "column1", "(SELECT * FROM t)": "",
		"CASE WHEN a THEN 1 ELSE 2::int END": "case", "CASE WHEN a THEN 1 ELSE b END": "b", "(ARRAY[1])[1]": "array",
		"EXISTS (SELECT)": "exists", "user": "user", "current_timestamp(3)": "current_timestamp", "nullif(1, 2)": "nullif",
		"a AT TIME ZONE 'utc'": "timezone", "trim('a')": "btrim", "least(1, 2)": "least", `a COLLATE "C"`: "a", `1 AS "A"`: "A",
	} {
		if got := mustParse(t, "SELECT "+expression).(*sql.Query).Body.(*sql.Select).Targets[0].Name; got != want {
			t.Errorf("%s is named %q, want %q", expression, got, want)
		}
	}
}

func TestPositionsSurviveRewriting(t *testing.T) {
	const text = `BEGIN; SELECT 'é'; CREATE SINK "ü" WITH (a = 'ß') AS SELECT 1
		FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' DAYS)) JOIN users FOR SYSTEM_TIME AS OF proctime() ON known`
	statements, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	sink := statements[2].(*sql.CreateView)
	join := sink.Query.Body.(*sql.Select).From[0].(*sql.Join)
	window := join.Left.(*sql.Windowed)
	for want, node := range map[string]interface{ Position() int }{
		`"ü"`: sink.Name, "a =": sink.Options[0], "TUMBLE": window, "clicks": window.Input.(*sql.Table).Name,
		"ts)": window.Time, "INTERVAL": window.Size, "proctime": join.Right.(*sql.Table).AsOf, "known": join.On,
	} {
		if got := text[node.Position()-1:]; !strings.HasPrefix(got, want) {
			t.Errorf("position of %s points at %.20q", want, got)
		}
	}
}

func TestBadBytes(t *testing.T) {
	for _, text := range []string{"SELECT 1\x00; DROP TABLE t", "INSERT INTO t VALUES ('\xff')", `SELECT E'\xff'`} {
		if _, err := Parse(text); err == nil || sqlerr.From(err).Code != sqlerr.CharacterNotInRepertoire {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// FuzzParse checks that any text gives trees or a proper error, the same with
// and without the quick parser, and that a view's text parses again to its query.
func FuzzParse(f *testing.F) {
	for _, text := range paragraphs.Inputs(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := ParseExpr(text)
		checkError(t, text, err)
		statements, err := Parse(text)
		checkError(t, text, err)
		if syntax.CheckEncoding(text) == nil {
			checkQuickAgrees(t, text)
		}
		for _, s := range statements {
			if view, ok := s.(*sql.CreateView); ok {
				if got, want := dump(mustParse(t, view.Text), false), dump(view.Query, false); got != want {
					t.Errorf("%q parses again to\n%s, want\n%s", view.Text, got, want)
				}
			}
		}
	})
}

func checkError(t *testing.T, text string, err error) {
	var e *sqlerr.Error
	if err != nil && (!errors.As(err, &e) || e.Code == sqlerr.InternalError || e.Position < 0 || e.Position > len(text)+1) {
		t.Errorf("%q: improper error %#v", text, err)
	}
}
