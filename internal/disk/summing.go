package disk

import (
	"hash/crc32"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Castagnoli is the table of CRC-32C, the checksum of everything that Ebb stores.
var Castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Sum is the size and checksum of what has been written to it.
type Sum struct {
	Bytes int64
	CRC   uint32
}

func (s *Sum) Write(data []byte) (int, error) {
	s.Bytes, s.CRC = s.Bytes+int64(len(data)), crc32.Update(s.CRC, Castagnoli, data)
	return len(data), nil
}

// Summing is a file system that knows the Sum of each file that it has created, so that
// nobody has to read one back for that. It is for files that are written once, in order.
type Summing struct {
	vfs.FS
	sums sync.Map // by path
}

// Unwrap returns the file system beneath.
func (s *Summing) Unwrap() vfs.FS { return s.FS }

// SumOf knows a file from when it is closed, if no write has failed, until it is removed.
func (s *Summing) SumOf(path string) (sum Sum, known bool) {
	found, _ := s.sums.Load(path)
	sum, known = found.(Sum)
	return sum, known
}

// Create implements vfs.FS.
func (s *Summing) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	s.sums.Delete(path)
	f, err := s.FS.Create(path, category)
	if err != nil {
		return nil, err
	}
	return &summingFile{File: f, fs: s, path: path}, nil
}

// Link passes the sum on within a folder. Links elsewhere are for others to remove.
func (s *Summing) Link(from, to string) error {
	err := s.FS.Link(from, to)
	if sum, known := s.SumOf(from); known && err == nil && s.PathDir(from) == s.PathDir(to) {
		s.sums.Store(to, sum)
	}
	return err
}

// Remove implements vfs.FS.
func (s *Summing) Remove(path string) error {
	s.sums.Delete(path)
	return s.FS.Remove(path)
}

type summingFile struct {
	vfs.File
	fs     *Summing
	path   string
	sum    Sum
	failed bool
}

func (f *summingFile) Write(data []byte) (int, error) {
	_, _ = f.sum.Write(data) // first, because a file may spoil what it is given
	n, err := f.File.Write(data)
	f.failed = f.failed || err != nil
	return n, err
}

func (f *summingFile) Close() error {
	err := f.File.Close()
	if err == nil && !f.failed {
		f.fs.sums.Store(f.path, f.sum)
	}
	return err
}
