package checkpoint

import (
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"sync/atomic"

	"ebb/internal/journal"

	"golang.org/x/sync/errgroup"
)

// Progress counts the bytes of long work, for another goroutine to show.
type Progress struct{ Done, Total atomic.Int64 }

// readers is how many files are read at once, which hides an archive's latency.
const readers = 4

// Verify reads every byte of a checkpoint against its checksums. The error names
// each file that is damaged or missing.
func Verify(ctx context.Context, source Source, m *Manifest, progress *Progress) error {
	files, err := OpenAll(source, m)
	defer files.Release()
	sizes := m.Contents()
	return errors.Join(err, eachFile(ctx, files, sizes, progress, func(name string, in io.Reader) error {
		return m.check(name, files[name], in, sizes[name])
	}))
}

// eachFile gives work the start of each file, as long as sizes says, and closes the file.
func eachFile(ctx context.Context, files Files, sizes map[string]int64, progress *Progress, work func(name string, in io.Reader) error) error {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		progress.Total.Add(sizes[name])
	}
	failures := make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(readers)
	for i, name := range names {
		group.Go(func() error {
			failures[i] = work(name, &watched{ctx, io.NewSectionReader(files[name], 0, sizes[name]), progress})
			_ = files[name].Close() // to free an archive's buffer; it was only read
			return ctx.Err()
		})
	}
	err := group.Wait()
	if clear(files); err != nil {
		return err
	}
	return errors.Join(failures...)
}

type watched struct {
	ctx      context.Context
	in       io.Reader
	progress *Progress
}

func (w *watched) Read(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.in.Read(p)
	w.progress.Done.Add(int64(n))
	return n, err
}

// Check reads one of a checkpoint's files against its checksums.
func (m *Manifest) Check(name string, file File, size int64) error {
	return m.check(name, file, io.NewSectionReader(file, 0, size), size)
}

// check reads a file to its end. State has its checksums in the manifest, and the
// journal in each frame.
func (m *Manifest) check(name string, file File, in io.Reader, size int64) error {
	if path.Dir(name) == journalName {
		return journal.Verify(file.Path, in, size)
	}
	sum, err := sumOf(in)
	if err != nil {
		return err
	}
	return m.checkSum(file.Path, path.Base(name), file.Bytes, sum.CRC)
}
