package journal

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"ebb/internal/batch"
	"ebb/internal/disk"
	"ebb/sql/types"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const testStream = 7

var testLayout = batch.Layout{Types: []types.Type{types.Int8}}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture writes random numbers, which do not compress.
type fixture struct {
	*Journal
	t       *testing.T
	commits uint64
	written []int64
	random  *rand.Rand
}

func newFixture(t *testing.T) *fixture { return newFixtureIn(t, vfs.NewMem(), "journal") }

func newFixtureIn(t *testing.T, fs vfs.FS, dir string) *fixture {
	j, err := Open(fs, dir, nil, 2)
	check(t, err)
	return &fixture{Journal: j, t: t, random: rand.New(rand.NewPCG(1, 2))}
}

// encode makes up further rows.
func (f *fixture) encode(rows int) Encoded {
	b := batch.New(testLayout.Types, rows)
	for range rows {
		f.written = append(f.written, f.random.Int64())
		b.AppendValues(types.Value{Word: f.written[len(f.written)-1]})
	}
	return Encode(b)
}

func (f *fixture) commit(rows int) {
	staging := f.Stage()
	block, err := staging.Add(testStream, f.encode(rows), false)
	check(f.t, err)
	f.commitStaged(staging, block)
}

func (f *fixture) commitStaged(staging *Staging, blocks ...Block) {
	check(f.t, staging.Sync())
	f.commits++
	r := &Record{Number: f.commits, Time: int64(f.commits), Writes: []Write{{Relation: testStream, Blocks: blocks}}}
	check(f.t, f.Append([]*Record{r}))
	f.MarkSynced()
	check(f.t, f.apply(r))
	staging.Release(true)
}

func (f *fixture) apply(r *Record) error {
	f.Applied(testStream, Run{Commit: r.Number, Time: r.Time}, r.Writes[0].Blocks)
	return nil
}

func (f *fixture) cut(id uint64, trimmed int64) State {
	cut, err := f.Cut(id, map[uint32]Stream{testStream: {Layout: testLayout, Trimmed: trimmed, Stale: math.MinInt64}})
	check(f.t, err)
	state, err := cut.Seal()
	check(f.t, err)
	return state
}

func (f *fixture) reopen(state State, after uint64) (err error) {
	check(f.t, f.Close())
	if f.Journal, err = Open(f.fs, f.dir, state, 2); err != nil {
		return err
	}
	return f.Replay(after, f.apply)
}

func readAll(r *Reader) (words []int64, err error) {
	defer r.Close()
	for loaded, err := range r.Load(r.Pieces(0, math.MinInt64), func(Piece) []bool { return nil }) {
		if err != nil {
			return nil, err
		}
		words = append(words, loaded.Rows.Columns[0].Words...)
	}
	return words, nil
}

func (f *fixture) expect(want []int64) {
	f.t.Helper()
	got, err := readAll(f.Read(testStream, testLayout))
	check(f.t, err)
	if !slices.Equal(got, want) {
		f.t.Fatalf("read %d rows, want these %d in order", len(got), len(want))
	}
}

// flip damages the byte at offset in the one file with this ending.
func (f *fixture) flip(ending string, offset int64) string {
	names, err := f.fs.List(f.dir)
	check(f.t, err)
	path := f.path(names[slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, ending) })])
	content, err := disk.ReadFile(f.fs, path)
	check(f.t, err)
	content[offset] ^= 1
	check(f.t, disk.WriteFile(f.fs, path, content))
	return path
}

func TestRowsComeBackInOrderFromEveryPlace(t *testing.T) {
	f := newFixture(t)
	sizes := []int{1, 3, 40_000, 2, 2000, 1}
	for _, rows := range sizes {
		f.commit(rows)
	}
	state, held := f.cut(1, math.MinInt64), f.commits
	for _, rows := range sizes {
		f.commit(rows)
	}
	f.expect(f.written)
	check(t, f.Trim(1, held))
	check(t, f.reopen(state, held))
	f.expect(f.written)
}

func TestATornLastCommitIsLeftOut(t *testing.T) {
	f := newFixture(t)
	f.commit(5)
	f.commit(5)
	_, err := f.log.segment.WriteAt(make([]byte, 100), f.log.end-8) // the mark goes too
	check(t, err)
	check(t, f.reopen(nil, 0))
	f.commits, f.written = 1, f.written[:5]
	f.commit(3)
	check(t, f.reopen(nil, 0))
	f.expect(f.written)
}

func TestADamagedLastCommitIsNotTakenForATear(t *testing.T) {
	f := newFixture(t)
	f.commit(5)
	path := f.flip(".log", f.log.end-1)
	if err := f.reopen(nil, 0); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("damage to %s gave %v", path, err)
	}
}

func TestDamageIsNamed(t *testing.T) {
	for _, ending := range []string{".log", ".index", ".blocks"} {
		f := newFixture(t)
		f.commit(5)
		f.commit(40_000)
		state, after := State(nil), uint64(0)
		if ending != ".log" {
			state, after = f.cut(1, math.MinInt64), f.commits
		}
		at := int64(fileHeaderBytes)
		if ending == ".blocks" {
			at = disk.PageBytes // a filler comes first
		}
		path := f.flip(ending, at+frameHeaderBytes+2)
		err := f.reopen(state, after)
		if err == nil {
			_, err = readAll(f.Read(testStream, testLayout))
		}
		if err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("damage to %s gave %v", path, err)
		}
	}
}

func TestRetiredFilesOutliveTheirReadersAndCheckpoints(t *testing.T) {
	f := newFixture(t)
	f.commit(40_000)
	f.cut(1, math.MinInt64)
	reader := f.Read(testStream, testLayout)
	f.cut(2, 1)
	check(t, f.Trim(2, f.commits))
	if got, err := readAll(reader); err != nil || len(got) != 40_000 {
		t.Fatalf("an open reader got %d rows and %v", len(got), err)
	}
	check(t, f.Trim(1, f.commits))
	if f.DiskBytes(testStream) == 0 {
		t.Error("files went while a checkpoint needed them")
	}
	check(t, f.Trim(2, f.commits))
	if bytes := f.DiskBytes(testStream); bytes != 0 {
		t.Errorf("%d bytes are left", bytes)
	}
}

// countingReader counts the bytes that are read.
type countingReader struct {
	io.ReaderAt
	bytes int
}

func (c *countingReader) ReadAt(into []byte, offset int64) (int, error) {
	c.bytes += len(into)
	return c.ReaderAt.ReadAt(into, offset)
}

// randomFrame returns a frame at offset 0 with so many rows and columns of 8 bytes.
func randomFrame(rows, columns int) (frame []byte, layout batch.Layout, b *batch.Batch) {
	layout.Types = slices.Repeat([]types.Type{types.Int8}, columns)
	b, random := batch.New(layout.Types, rows), rand.New(rand.NewPCG(3, 4))
	for b.Len = 0; b.Len < rows; b.Len++ {
		for c := range b.Columns {
			b.Columns[c].AppendWord(random.Int64())
		}
	}
	frame = Encode(b).withTable()
	sealFrame(frame, 0)
	return frame, layout, b
}

func TestAScanReadsOnlyItsColumns(t *testing.T) {
	const rows = 2000
	for _, columns := range []int{5, 100} { // the table of the second outgrows the first read
		frame, layout, want := randomFrame(rows, columns)
		wanted := make([]bool, columns)
		wanted[1], wanted[2], wanted[4] = true, true, true
		file := &countingReader{ReaderAt: bytes.NewReader(frame)}
		got, err := decodeFrame(file, Block{bytes: len(frame)}, layout, wanted, new(atomic.Int64))
		check(t, err)
		for c := range wanted {
			if slices.Equal(got.Columns[c].Words, want.Columns[c].Words) != wanted[c] {
				t.Errorf("column %d of %d is wrong", c, columns)
			}
		}
		if most := 3*8*rows + 2000; file.bytes > most {
			t.Errorf("3 of %d columns took %d bytes, not at most %d", columns, file.bytes, most)
		}
	}
}

func TestDamageNeverChangesWhatAScanReads(t *testing.T) {
	frame, layout, want := randomFrame(400, 3)
	noticed := 0
	for at := range frame {
		frame[at] ^= 0x10
		got, err := decodeFrame(bytes.NewReader(frame), Block{bytes: len(frame)}, layout, []bool{false, true, false}, new(atomic.Int64))
		if frame[at] ^= 0x10; errors.Is(err, errChecksum) {
			noticed++
		} else if err != nil || !slices.Equal(got.Columns[1].Words, want.Columns[1].Words) {
			t.Fatalf("damage at byte %d gave other rows, or %v", at, err)
		}
	}
	if noticed < 8*400 || noticed > 8*400+200 {
		t.Errorf("damage was noticed in %d bytes, and the column has about %d", noticed, 8*400)
	}
}

func TestALoadGoesThroughManyFilesAndCanStopEarly(t *testing.T) {
	f := newFixture(t)
	for range 2*maxOpenFiles + 3 {
		f.commit(17_000)
		check(t, f.CloseLanes())
	}
	f.expect(f.written)
	r := f.Read(testStream, testLayout)
	defer r.Close()
	for loaded, err := range r.Load(r.Pieces(0, math.MinInt64), func(Piece) []bool { return nil }) {
		if check(t, err); !slices.Equal(loaded.Rows.Columns[0].Words, f.written[:17_000]) {
			t.Error("the first piece has other rows")
		}
		break
	}
}
