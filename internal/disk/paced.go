package disk

import (
	"errors"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// paceBytes is how much a paced file has on its way to the disk, at most twice over.
const paceBytes = 256 << 10

// Paced returns fs with new files written out little by little. A commit's sync
// waits behind whatever is queued for the disk, so background writers must not
// queue much. What is written to a file can be read once it is synced or closed.
func Paced(fs vfs.FS) vfs.FS { return pacedFS{fs} }

type pacedFS struct{ vfs.FS }

func (p pacedFS) Unwrap() vfs.FS { return p.FS }

func (p pacedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := p.FS.Create(name, category)
	if err != nil {
		return nil, err
	}
	if category == Uncached {
		return uncachedFile{f, NewDirect(f, 0)}, nil
	}
	return &pacedFile{File: f}, nil
}

// pacedFile gathers small writes, which cost the system several times as much per byte.
type pacedFile struct {
	vfs.File
	buffer        *[paceBytes]byte
	held, written int64
}

var buffers = sync.Pool{New: func() any { return new([paceBytes]byte) }}

func (f *pacedFile) Write(data []byte) (done int, err error) {
	for done < len(data) && err == nil {
		if f.buffer == nil {
			f.buffer = buffers.Get().(*[paceBytes]byte)
		}
		n := copy(f.buffer[f.held:], data[done:])
		if done, f.held = done+n, f.held+int64(n); f.held == paceBytes {
			before := f.written
			err = f.drain()
			StartWriting(f.File, before, paceBytes)
			if before > 0 {
				awaitWriting(f.File, 0, before)
			}
		}
	}
	return done, err
}

func (f *pacedFile) drain() error {
	if f.buffer == nil {
		return nil
	}
	n, err := f.File.Write(f.buffer[:f.held])
	buffers.Put(f.buffer)
	f.buffer, f.held, f.written = nil, 0, f.written+int64(n)
	return err
}

func (f *pacedFile) Sync() error     { return errors.Join(f.drain(), f.File.Sync()) }
func (f *pacedFile) SyncData() error { return errors.Join(f.drain(), f.File.SyncData()) }
func (f *pacedFile) Close() error    { return errors.Join(f.drain(), f.File.Close()) }

// SyncTo is only ever a hint to start writing, which Write has seen to.
func (f *pacedFile) SyncTo(int64) (fullSync bool, err error) { return false, nil }
