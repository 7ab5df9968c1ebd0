package expr_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"ebb/internal/batch"
	"ebb/internal/expr"
	"ebb/sql/types"
	"ebb/sql/types/decimal"
)

// sampleBatch fills the test columns with seeded values, some of them NULL if asked.
func sampleBatch(rows int, withNulls bool) *batch.Batch {
	random := rand.New(rand.NewPCG(1, 2))
	in := batch.New(columnTypes, rows)
	for range rows {
		row := []types.Value{
			{Word: random.Int64N(20) - 5},
			{Bytes: decimal.New(random.Int64N(1000), 2).Encode(nil)},
			types.FloatValue(random.Float64()),
			{Bytes: fmt.Appendf(nil, "/shop/Item/%d", random.IntN(20))},
			{Word: 1_700_000_000_000_000 + random.Int64N(1e13)},
			{Word: random.Int64N(2)},
		}
		for i := range row {
			if withNulls && random.IntN(5) == 0 {
				row[i] = types.Null
			}
		}
		in.AppendValues(row...)
	}
	return in
}

func mustCompile(t testing.TB, text string) *expr.Program {
	t.Helper()
	program, err := expr.Compile(mustBind(t, text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return program
}

// A row alone takes none of the paths that select, merge or hash, so it judges them.
func TestBatchEqualsEachRow(t *testing.T) {
	env, in := newYork(t), sampleBatch(300, true)
	for _, text := range []string{
		`i <> 0 AND 10 / i > 1 AND b`,
		`i = 0 OR 10 / i > 1 OR NOT b`,
		`b AND (i = 0 OR 10 % i = 0) AND f < 0.5`,
		`CASE WHEN i <> 0 THEN 100 / i END`,
		`CASE WHEN b THEN s WHEN i > 5 THEN 'many' WHEN i <> 0 THEN CASE WHEN 9 / i > 2 THEN upper(s) END ELSE 'none' END`,
		`CASE WHEN i % 4 = 0 THEN i % 4 + 1 WHEN i % 4 = 1 THEN 2 ELSE i % 4 END`,
		`CASE WHEN b THEN i * 2 WHEN i * 2 > 5 THEN i * 2 + 1 ELSE i * 2 END`,
		`CASE WHEN i > 3 THEN CASE WHEN i * i > 50 THEN i * i END WHEN i <> 0 THEN i * i END + i * i`,
		`i <> 0 AND 10 / i >= 1 AND 10 / i <= 4`,
		`CASE WHEN lower(s) = '/shop/item/1' THEN upper(s) WHEN lower(s) = '/shop/item/2' THEN upper(s || 'é') ELSE lower(s) END`,
		`to_char(ts, 'YYYY') || to_char(ts, 'FMMM')`,
		`coalesce(nullif(i, 3), n, 100 / (f + 1))`,
		`coalesce(s, i::text, NULL, b::text)`,
		`i IN (1, 2, NULL)`,
		`i NOT IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13)`,
		`n IN (1.0, 2.5, i)`,
		`s IN ('/shop/Item/1', '/shop/Item/2')`,
		`i > ALL (ARRAY[0, n])`,
		`s LIKE ANY (ARRAY['%1', '%' || i])`,
		`s ~ (i || '$')`,
		`3 < i`,
		`greatest(i, n, NULL) IS DISTINCT FROM least(i, n)`,
		`ARRAY[i, NULL]::text[] || s`,
		`ts - interval '1 day' + i * interval '1 hour'`,
		`jsonb_build_object('s', s, 'i', ARRAY[i]) -> 'i' ->> 0`,
		`to_char(timestamp '1970-01-01' + i * interval '0.3 s', 'SS') || to_char(time '00:00' + date '2000-01-01' + i * interval '0.3 s', ' ms')`,
		`1 + 2`,
	} {
		program := mustCompile(t, text)
		var group sync.WaitGroup
		for range 2 {
			group.Go(func() {
				whole, err := program.Eval(env, in)
				for row := 0; err == nil && row < in.Len; row++ {
					var alone batch.Vector
					if alone, err = program.Eval(env, in.Slice(row, row+1)); err == nil && show(&alone, 0, env) != show(&whole, row, env) {
						err = fmt.Errorf("row %d is %s alone, but %s in the batch", row, show(&alone, 0, env), show(&whole, row, env))
					}
				}
				if err != nil {
					t.Errorf("%s: %v", text, err)
				}
			})
		}
		group.Wait()
	}
}

func TestARepeatedVolatileCallRunsEachTime(t *testing.T) {
	v, err := mustCompile(t, `random() = random()`).Eval(newYork(t), sampleBatch(100, false))
	if err != nil || slices.Contains(v.Words, 1) {
		t.Errorf("got %v and %v", v.Words, err)
	}
}

func TestBatchWithoutColumnsOrRows(t *testing.T) {
	out, err := mustCompile(t, `random()`).Eval(&expr.Env{}, &batch.Batch{Len: 3})
	if err != nil || len(slices.Compact(out.Words)) != 3 {
		t.Errorf("random() gave %v, %v; want three different values", out.Words, err)
	}
	if out, err = mustCompile(t, `1 / 0`).Eval(&expr.Env{}, &batch.Batch{}); err != nil || out.Len() != 0 {
		t.Errorf("no rows gave %d rows, %v", out.Len(), err)
	}
}

func TestExpansion(t *testing.T) {
	env := &expr.Env{}
	in := batch.New(columnTypes[:1], 0)
	for _, i := range []int64{2, 0, 1_000_000_000} {
		in.AppendValues(types.Value{Word: i})
	}
	x, err := expr.CompileExpansion([]*expr.Expr{
		mustBind(t, `generate_series(1, i)`),
		mustBind(t, `jsonb_each_text(CASE WHEN i > 0 THEN '{"k": "v"}'::jsonb END)`),
	}, true, true)
	if err != nil {
		t.Fatal(err)
	}
	cursor, err := x.Open(env, in)
	if err != nil {
		t.Fatal(err)
	}
	rows, columns := cursor.Next()
	if len(rows) != batch.TargetRows {
		t.Fatalf("the first batch has %d rows", len(rows))
	}
	for i, want := range []string{"0 1 k v 1", "0 2 NULL NULL 2", "1 NULL NULL NULL NULL", "2 1 k v 1", "2 2 NULL NULL 2"} {
		got := fmt.Sprint(rows[i])
		for c := range columns {
			got += " " + show(&columns[c], i, env)
		}
		if got != want {
			t.Errorf("row %d is %q, want %q", i, got, want)
		}
	}
	if _, columns = cursor.Next(); columns[0].Words[0] != batch.TargetRows-2 {
		t.Errorf("the second batch resumes at %d", columns[0].Words[0])
	}
}

var hotExpressions = []string{
	`i + 1`, `i * i`, `i % 123 = 0`, `f * 0.908`, `n * 0.908`, `i * 0.908`, `i > 3 AND f < 0.5`, `i IN (1, 2, 3)`,
	`s = '/shop/Item/7'`, `s LIKE '%Item/1%'`, `s ~ 'Item/1\d'`, `lower(s)`, `split_part(s, '/', 3)`, `s || i`,
	`ts - interval '5 seconds'`, `date_trunc('hour', ts)`, `extract(hour FROM ts)`, `to_char(ts, 'YYYY-MM-DD')`,
	`CASE WHEN i > 5 THEN 'many' ELSE 'few' END`, `coalesce(i, 0)`,
}

func TestNoAllocationPerRow(t *testing.T) {
	in := sampleBatch(batch.TargetRows, true)
	for _, text := range hotExpressions {
		if text == `s ~ 'Item/1\d'` {
			continue // the race detector empties the pools of Go's regexp
		}
		program := mustCompile(t, text)
		if count := testing.AllocsPerRun(2, func() { _, _ = program.Eval(&expr.Env{}, in) }); count > 30 {
			t.Errorf("%s allocates %.0f times for one batch", text, count)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	env, in := &expr.Env{}, sampleBatch(batch.TargetRows, false)
	for _, text := range hotExpressions {
		b.Run(text, func(b *testing.B) {
			program := mustCompile(b, text)
			for b.Loop() {
				if _, err := program.Eval(env, in); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*in.Len), "ns/row")
		})
	}
}
