package disk

import (
	"errors"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// PageBytes is the unit in which a Direct writes.
const PageBytes = 4 << 10

// directBytes is the size of one write. Go aligns so large a buffer to a page.
const directBytes = 1 << 20

var directBuffers = sync.Pool{New: func() any { return new([directBytes]byte) }}

// Direct writes a stretch of a file past the system's cache, if the file system allows
// that. It takes a quarter of the processor time, and pushes nothing else out of the
// cache. One buffer fills while another is on its way to the disk.
//
// The stretch must start at a multiple of PageBytes; only a last, partial page goes through
// the cache. Until Close it may be incomplete, and the file is for nobody else to write.
type Direct struct {
	file    vfs.File
	offset  int64
	filling *[directBytes]byte
	held    int
	writing sync.WaitGroup
	// err is the first failure. It may be read once writing is over.
	err error
}

// NewDirect starts a stretch at offset.
func NewDirect(f vfs.File, offset int64) *Direct {
	bypassCache(f, true)
	return &Direct{file: f, offset: offset}
}

// Write copies data. An error may be that of earlier data.
func (d *Direct) Write(data []byte) error {
	for len(data) > 0 {
		if d.filling == nil {
			d.filling = directBuffers.Get().(*[directBytes]byte)
		}
		n := copy(d.filling[d.held:], data)
		if data, d.held = data[n:], d.held+n; d.held < directBytes {
			break
		}
		if d.writing.Wait(); d.err != nil {
			return d.err
		}
		d.writing.Go(d.takeBuffer())
	}
	return nil
}

// takeBuffer returns the work of writing what is held.
func (d *Direct) takeBuffer() (write func()) {
	buffer, held, offset := d.filling, d.held, d.offset
	d.filling, d.held, d.offset = nil, 0, offset+int64(held)
	return func() {
		defer directBuffers.Put(buffer)
		done := held &^ (PageBytes - 1)
		if _, d.err = d.file.WriteAt(buffer[:done], offset); errors.Is(d.err, syscall.EINVAL) {
			done, d.err = 0, nil // this disk has larger pages
		}
		if d.err == nil && done < held {
			bypassCache(d.file, false)
			_, d.err = d.file.WriteAt(buffer[done:held], offset+int64(done))
		}
	}
}

// Close finishes the writing, which a sync must still make durable.
func (d *Direct) Close() error {
	if d.writing.Wait(); d.err == nil && d.held > 0 {
		d.takeBuffer()()
	}
	bypassCache(d.file, false)
	return d.err
}

// Uncached is the category of a Paced file that nobody is about to read. It is written by a Direct.
const Uncached vfs.DiskWriteCategory = "uncached"

// uncachedFile takes no more data once it has been synced.
type uncachedFile struct {
	vfs.File
	direct *Direct
}

func (f uncachedFile) Write(data []byte) (int, error) {
	if err := f.direct.Write(data); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (f uncachedFile) Sync() error     { return errors.Join(f.direct.Close(), f.File.Sync()) }
func (f uncachedFile) SyncData() error { return errors.Join(f.direct.Close(), f.File.SyncData()) }
func (f uncachedFile) Close() error    { return errors.Join(f.direct.Close(), f.File.Close()) }
