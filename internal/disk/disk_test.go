package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestPacedWritesAndReadsAheadKeepTheBytes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	pick := rand.New(random).IntN
	want := make([]byte, 3*paceBytes+pick(paceBytes))
	_, _ = random.Read(want)

	fs := ReadingAhead(Paced(vfs.NewMem()))
	f, err := fs.Create("file", vfs.WriteCategoryUnspecified)
	for rest := want; len(rest) > 0 && err == nil; {
		n := min(len(rest), pick(5000)+pick(40)/39*paceBytes)
		if _, err = f.Write(rest[:n]); pick(50) == 0 {
			err = errors.Join(err, f.Sync())
		}
		rest = rest[n:]
	}
	if err = errors.Join(err, f.Close()); err == nil {
		f, err = fs.Open("file", vfs.SequentialReadsOption)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()

	for reads, offset := 0, 0; reads < 5000; reads++ {
		if pick(30) == 0 || offset >= len(want) {
			offset = pick(len(want))
		}
		got := make([]byte, 1+pick(3000))
		_, err := f.ReadAt(got, int64(offset))
		if end := offset + len(got); end > len(want) && !errors.Is(err, io.EOF) || end <= len(want) && (err != nil || !bytes.Equal(got, want[offset:end])) {
			t.Fatalf("reading %d to %d of %d: %v", offset, end, len(want), err)
		}
		offset += len(got)
	}
}

func TestUncachedFilesKeepTheirBytesAndSums(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	fs, dir := &Summing{FS: Paced(vfs.Default)}, t.TempDir()
	for _, size := range []int{0, 1, PageBytes, PageBytes + 1, directBytes, 2*directBytes + 3*PageBytes - 1} {
		want, path := make([]byte, size), fs.PathJoin(dir, fmt.Sprint(size))
		_, _ = random.Read(want)
		f, err := fs.Create(path, Uncached)
		if err != nil {
			t.Fatal(err)
		}
		for piece := range slices.Chunk(slices.Clone(want), 5000) {
			_, failure := f.Write(piece)
			err = errors.Join(err, failure)
		}
		if err := errors.Join(err, f.SyncData(), f.Close(), fs.Link(path, path+".link"), fs.Remove(path)); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadFile(fs, path+".link"); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bytes came back as %d others, with error %v", size, len(got), err)
		}
		if sum, _ := fs.SumOf(path + ".link"); sum != (Sum{int64(size), checksum(want)}) {
			t.Errorf("%d bytes have the sum %v", size, sum)
		}
		if _, known := fs.SumOf(path); known {
			t.Errorf("a file of %d bytes has a sum after it was removed", size)
		}
	}
}
