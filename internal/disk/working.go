package disk

import (
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// WorkingCopy returns the file system for a Pebble in dir that no start will read.
//
// Pebble ends the process if it cannot write its bookkeeping or sync a folder. So that
// a full disk cannot cause this, those files of dir move to memory, and syncing a
// folder does nothing: the caller syncs a checkpoint's. A compaction that could not
// write, which Pebble would repeat at once and for ever, waits longer each time.
func WorkingCopy(fs vfs.FS, dir string) (vfs.FS, error) {
	w := &workingFS{FS: fs, memory: vfs.NewMem(), dir: fs.PathJoin(dir)}
	if err := errors.Join(fs.MkdirAll(dir, 0o700), w.memory.MkdirAll(w.dir, 0o700)); err != nil {
		return nil, err
	}
	names, err := fs.List(dir)
	for _, name := range names {
		if path := fs.PathJoin(dir, name); err == nil && w.home(path) != fs {
			err = errors.Join(vfs.CopyAcrossFS(fs, path, w.memory, path), fs.Remove(path))
		}
	}
	return w, err
}

type workingFS struct {
	vfs.FS
	memory *vfs.MemFS
	dir    string

	mu sync.Mutex
	// Compactions wait for pause after the last of them failed.
	failedAt time.Time
	pause    time.Duration
}

var bookkeeping = []string{"MANIFEST-", "OPTIONS-", "marker.", "temporary.", "LOCK"}

func (w *workingFS) home(path string) vfs.FS {
	name := w.PathBase(path)
	starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	if (strings.HasSuffix(name, ".log") || slices.ContainsFunc(bookkeeping, starts)) && w.PathDir(path) == w.dir {
		return w.memory
	}
	return w.FS
}

func (w *workingFS) Unwrap() vfs.FS { return w.FS }

func (w *workingFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category != "pebble-compaction" {
		return w.home(path).Create(path, category)
	}
	w.mu.Lock()
	wait := time.Until(w.failedAt.Add(w.pause))
	w.mu.Unlock()
	time.Sleep(wait)
	f, err := w.FS.Create(path, category)
	if w.note(err) != nil {
		return nil, err
	}
	return compactionFile{f, w}, nil
}

// note lengthens the pause if err is one.
func (w *workingFS) note(err error) error {
	const longest = 2 * time.Second
	if err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		if time.Since(w.failedAt) > time.Minute {
			w.pause = 0
		}
		w.failedAt, w.pause = time.Now(), min(2*w.pause+time.Millisecond, longest)
	}
	return err
}

type compactionFile struct {
	vfs.File
	fs *workingFS
}

func (f compactionFile) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	return n, f.fs.note(err)
}

func (w *workingFS) Open(path string, options ...vfs.OpenOption) (vfs.File, error) {
	return w.home(path).Open(path, options...)
}

func (w *workingFS) OpenDir(string) (vfs.File, error) { return vfs.NewMemFile(nil), nil }

func (w *workingFS) Remove(path string) error { return w.home(path).Remove(path) }

func (w *workingFS) Rename(from, to string) error { return w.home(from).Rename(from, to) }

func (w *workingFS) Lock(path string) (io.Closer, error) { return w.home(path).Lock(path) }

func (w *workingFS) Stat(path string) (vfs.FileInfo, error) { return w.home(path).Stat(path) }

func (w *workingFS) List(dir string) ([]string, error) {
	names, err := w.FS.List(dir)
	if err != nil || w.PathJoin(dir) != w.dir {
		return names, err
	}
	others, err := w.memory.List(w.dir)
	return append(names, others...), err
}
