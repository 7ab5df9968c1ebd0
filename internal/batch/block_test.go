package batch

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ebb/sql/types"
)

var blockTypes = []types.Type{types.Int8, types.Text, types.Float8, types.Bytea}

// randomBlockBatch varies everything that decides a column's stored form.
func randomBlockBatch(r *rand.Rand, maxRows int) *Batch {
	b := New(blockTypes, 0)
	b.Len = r.IntN(1 + maxRows>>r.IntN(8))
	for c := range b.Columns {
		v := &b.Columns[c]
		nullOdds, distinct := []int{0, 0, 1, 5, 10}[r.IntN(5)], 1+r.Uint64N(1<<r.IntN(14))
		word, spread, steps := r.Int64()<<1, r.IntN(65), r.IntN(2) == 0
		high, depth := byte(r.Uint32()), r.IntN(9)
		for range b.Len {
			switch offset := int64(r.Uint64() >> (64 - spread)); {
			case r.IntN(10) < nullOdds:
				v.AppendNull()
			case v.Type.IsWord():
				v.AppendWord(word + offset)
				if steps {
					word += offset
				}
			default:
				source := rand.NewPCG(r.Uint64N(distinct), 0)
				value := make([]byte, source.Uint64()%20)
				for i := range value {
					value[i] = high ^ byte(source.Uint64())>>(8-depth)
				}
				v.AppendBytes(value)
			}
		}
	}
	if r.IntN(3) == 0 {
		for range b.Len {
			b.Weights = append(b.Weights, int8(1-2*r.IntN(2)))
		}
	}
	return b
}

func requireSameBlockRows(t *testing.T, got, want *Batch) {
	t.Helper()
	if got.Len != want.Len || !slices.Equal(got.Weights, want.Weights) {
		t.Fatalf("got %d rows weighing %v, want %d weighing %v", got.Len, got.Weights, want.Len, want.Weights)
	}
	same := func(a, b types.Value) bool {
		return a.Null == b.Null && a.Word == b.Word && bytes.Equal(a.Bytes, b.Bytes)
	}
	for i := range want.Len {
		if !slices.EqualFunc(got.Row(i), want.Row(i), same) {
			t.Fatalf("row %d is %v, want %v", i, got.Row(i), want.Row(i))
		}
		for _, v := range got.Columns {
			if v.IsNull(i) && v.Words[i] != 0 {
				t.Fatalf("row %d is NULL with word %d", i, v.Words[i])
			}
		}
	}
}

func TestBlockRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 600 {
		want := randomBlockBatch(r, 2000)
		data := AppendBlock([]byte("kept"), want)
		got, err := DecodeBlock(data[4:], blockTypes, nil)
		if err != nil || string(data[:4]) != "kept" {
			t.Fatalf("prefix %q, error %v", data[:4], err)
		}
		clear(data)
		requireSameBlockRows(t, got, want)
	}
}

func goldenBlockBatch() *Batch {
	b := New([]types.Type{types.Int8, types.Text, types.Int8}, 3)
	b.AppendValues(types.Value{Word: 1000}, types.Value{Bytes: []byte("ebb")}, types.Value{Word: 7})
	b.AppendValues(types.Value{Word: 2000}, types.Value{Bytes: []byte("ebb")}, types.Null)
	b.AppendValues(types.Value{Word: 3001}, types.Value{Bytes: []byte("ebb")}, types.Value{Word: 9})
	b.Weights = []int8{1, 1, -1}
	return b
}

func TestBlockFormatIsStable(t *testing.T) {
	const want = "010307" + "080a05" + "0011d00fd00f0001" + "06010000000680656262" + "0102100e04" + "04"
	if got := hex.EncodeToString(AppendBlock(nil, goldenBlockBatch())); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func TestBlockColumnChoice(t *testing.T) {
	want := goldenBlockBatch()
	data := AppendBlock(nil, want)
	got, err := DecodeBlock(data, []types.Type{types.Int8, types.Text}, []bool{false, true})
	if err != nil || got.Columns[0].Words != nil {
		t.Fatalf("got %v, %v", got, err)
	}
	requireSameBlockRows(t, got.Pick([]int{1}), want.Pick([]int{1}))
	for _, columns := range [][]types.Type{{types.Text}, {types.Int8, types.Text, types.Int8, types.Int8}} {
		if _, err := DecodeBlock(data, columns, nil); err == nil {
			t.Errorf("decoded as %v", columns)
		}
	}
}

func TestBlockRefusesEveryTruncation(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 50 {
		data := AppendBlock(nil, randomBlockBatch(r, 100))
		for size := range data {
			if _, err := DecodeBlock(data[:size], blockTypes, nil); err == nil {
				t.Fatalf("decoded %d of %d bytes", size, len(data))
			}
		}
	}
}

func FuzzDecodeBlock(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 200 {
		data := AppendBlock(nil, randomBlockBatch(r, 60))
		data[r.IntN(len(data))] ^= 1 << r.IntN(8)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if header, err := DecodeBlock(data, nil, nil); err != nil || header.Len > TargetRows {
			return
		}
		first, err := DecodeBlock(data, blockTypes, nil)
		if err != nil {
			return
		}
		second, err := DecodeBlock(AppendBlock(nil, first), blockTypes, nil)
		if err != nil {
			t.Fatal(err)
		}
		requireSameBlockRows(t, second, first)
	})
}

// bidBlockBatch has a few hot and many cold channels, and a column that never repeats.
func bidBlockBatch(rows int) (*Batch, []types.Type) {
	columns := []types.Type{types.Int8, types.Int8, types.Int8, types.Text, types.Text, types.Timestamp, types.Text}
	b, r := New(columns, rows), rand.New(rand.NewPCG(4, 4))
	for i := range int64(rows) {
		channel, extra := r.IntN([]int{4, 10_000}[r.IntN(2)]), make([]byte, 55+r.IntN(27))
		for j := range extra {
			extra[j] = 'a' + byte(r.IntN(26))
		}
		b.AppendValues(types.Value{Word: 90_000 + i/15 + r.Int64N(100)}, types.Value{Word: 30_000 + r.Int64N(1000)},
			types.Value{Word: int64(100 * math.Pow(1e6, r.Float64()))}, types.Value{Bytes: fmt.Append(nil, "channel-", channel)},
			types.Value{Bytes: fmt.Append(nil, "https://www.example.com/abc/defg/hij/item.htm?query=1&channel_id=", channel)},
			types.Value{Word: 1798761600e6 + i/10*1000}, types.Value{Bytes: extra})
	}
	return b, columns
}

func BenchmarkBlock(b *testing.B) {
	for _, rows := range []int{1, TargetRows} {
		bids, columns := bidBlockBatch(rows)
		data := AppendBlock(nil, bids)
		measure := func(name string, step func()) {
			b.Run(fmt.Sprint(name, "/", rows), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					step()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
				b.ReportMetric(float64(len(data))/float64(rows), "B/row")
			})
		}
		measure("append", func() { data = AppendBlock(data[:0], bids) })
		measure("decode", func() { _, _ = DecodeBlock(data, columns, nil) })
	}
}

func TestASharedPrefixIsStoredOnce(t *testing.T) {
	const prefix = "https://example.com/items/"
	b := New([]types.Type{types.Text}, 0)
	for i := range 100 {
		b.AppendValues(types.Value{Bytes: []byte(prefix + strings.Repeat("x", i%3) + strconv.Itoa(i)[:min(i, 1)])})
	}
	block := AppendBlock(nil, b)
	got, err := DecodeBlock(block, []types.Type{types.Text}, nil)
	if err != nil || len(block) > 100*4+2*len(prefix) {
		t.Fatalf("%d bytes, error %v", len(block), err)
	}
	for row := range b.Len {
		if want := b.Columns[0].Bytes(row); string(got.Columns[0].Bytes(row)) != string(want) {
			t.Errorf("row %d is %q, want %q", row, got.Columns[0].Bytes(row), want)
		}
	}
}

// These differ only in a place that the quick hash does not read.
func TestRepeatsAreFoundAmongStringsThatLookAlike(t *testing.T) {
	const rows, kinds, size = 1000, 10, 200
	b := New([]types.Type{types.Text}, 0)
	for i := range rows {
		b.AppendValues(types.Value{Bytes: []byte(strings.Repeat("x", 20) + strconv.Itoa(i%kinds) + strings.Repeat("Y", size-21))})
	}
	block := AppendBlock(nil, b)
	got, err := DecodeBlock(block, []types.Type{types.Text}, nil)
	if err != nil || len(block) > 2*(rows+kinds*size) {
		t.Fatalf("%d bytes, error %v", len(block), err)
	}
	for row := range b.Len {
		if want := b.Columns[0].Bytes(row); string(got.Columns[0].Bytes(row)) != string(want) {
			t.Fatalf("row %d is %q, want %q", row, got.Columns[0].Bytes(row), want)
		}
	}
}
