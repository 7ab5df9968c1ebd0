package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"ebb/internal/disk"
	"ebb/state"
)

// bookkeeping matches the files that Pebble changes, or writes anew for each checkpoint.
var bookkeeping = regexp.MustCompile(`^(MANIFEST|OPTIONS|marker)|\.log$`)

// isShared reports whether a file of Pebble's never changes, and so is linked.
func isShared(name string) bool { return !bookkeeping.MatchString(name) }

// measure lists the files of a checkpoint's state. It reads only those that neither the
// checkpoint before nor the store that wrote them has a sum for.
func (f *Folder) measure(m *Manifest, cut *state.Cut) error {
	last := &Manifest{}
	if all := f.All(); len(all) > 0 {
		last = all[len(all)-1]
	}
	names, err := f.fs.List(f.path(m.Dir(), stateName))
	if err != nil {
		return err
	}
	m.Files, m.Sums = map[string]int64{}, map[string]uint32{}
	for _, name := range names {
		path := f.path(m.Dir(), stateName, name)
		sum := disk.Sum{Bytes: last.Files[name], CRC: last.Sums[name]}
		if _, had := last.Sums[name]; !had || disk.FileID(f.fs, path) != disk.FileID(f.fs, f.path(last.Dir(), stateName, name)) {
			if sum, had = cut.SumOf(name); !had {
				sum, err = f.sum(path)
			}
			if err != nil {
				return err
			}
			m.NewBytes += sum.Bytes
		}
		m.Files[name], m.Sums[name] = sum.Bytes, sum.CRC
		m.FullBytes += sum.Bytes
	}
	return nil
}

const copyBytes = 128 << 10

var buffers = sync.Pool{New: func() any { return new([copyBytes]byte) }}

func sumOf(in io.Reader) (sum disk.Sum, err error) {
	buffer := buffers.Get().(*[copyBytes]byte)
	defer buffers.Put(buffer)
	_, err = io.CopyBuffer(&sum, struct{ io.Reader }{in}, buffer[:])
	return sum, err
}

func (f *Folder) sum(path string) (disk.Sum, error) {
	file, err := f.fs.Open(path)
	if err != nil {
		return disk.Sum{}, err
	}
	sum, err := sumOf(file)
	return sum, errors.Join(err, file.Close())
}

// CheckFile reads one file of a checkpoint's state against its checksum.
func (f *Folder) CheckFile(m *Manifest, name string) error {
	path := f.path(m.Dir(), stateName, name)
	sum, err := f.sum(path)
	if err != nil {
		return err
	}
	return m.checkSum(path, name, sum.Bytes, sum.CRC)
}

func (m *Manifest) checkSum(path, name string, size int64, sum uint32) error {
	if size != m.Files[name] {
		return fmt.Errorf("%s is damaged: it has %d bytes, not %d", path, size, m.Files[name])
	}
	if sum != m.Sums[name] {
		return fmt.Errorf("%s is damaged: its checksum does not match", path)
	}
	return nil
}
