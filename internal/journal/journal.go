// Package journal is the durable record of commits, and the rows of streams.
//
// A commit is a Record in the commit log, and is durable once Append returns.
// A few rows lie in the record itself, so a small commit costs one sync. Many
// rows are staged in their relation's block files first, written once, and the
// record only points to them.
//
// The log is kept only as far back as a checkpoint needs it. For streams, which
// keep their rows, each checkpoint moves the commits since the last one to the
// stream's index files, merging the small ones into blocks of a useful size.
//
//	journal/<first commit>.log           records
//	journal/<relation>-<number>.blocks   staged rows
//	journal/<relation>-<number>.index    a stream's commits
//
// One goroutine calls Append, one Applied, and one takes cuts. Stagings and
// Readers may be used beside them, each by one goroutine.
package journal

import (
	"errors"
	"fmt"
	"sync"

	"ebb/internal/disk"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Journal is the files of one database's commits.
type Journal struct {
	fs      vfs.FS
	dir     string
	workers int
	log     commitLog
	// directs holds a token for each lane that writes past the system's cache.
	directs chan struct{}

	mu       sync.Mutex
	streams  map[uint32]*stream
	lanes    map[*lane]bool  // true while a Staging holds it
	copies   map[string]bool // the files that a Purge is writing
	nextFile uint64
	// retired holds, for each file that nothing live refers to, the first cut
	// that did without it.
	retired map[string]uint64
	lastCut uint64
	readers map[*Reader]uint64 // the last cut before each began
}

// State is what a checkpoint holds of the journal: the files of each stream.
type State map[uint32]Files

// Files returns the size that the state needs of each file, by name.
func (s State) Files() map[string]int64 {
	sizes := map[string]int64{}
	for relation, files := range s {
		for name, file := range files.all(relation) {
			sizes[name] = file.Bytes
		}
	}
	return sizes
}

// Open opens a journal as a checkpoint left it. Replay and CheckStreams must come next.
func Open(fs vfs.FS, dir string, state State, workers int) (*Journal, error) {
	if err := disk.MakeDir(fs, dir); err != nil {
		return nil, err
	}
	j := &Journal{
		fs: fs, dir: dir, workers: workers, log: commitLog{fs: fs, dir: dir}, nextFile: 1,
		streams: map[uint32]*stream{}, lanes: map[*lane]bool{}, retired: map[string]uint64{}, readers: map[*Reader]uint64{},
		copies: map[string]bool{}, directs: make(chan struct{}, maxDirectLanes),
	}
	names, err := fs.List(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, number, ok := parseFileName(name); ok {
			j.nextFile = max(j.nextFile, number+1)
		}
	}
	for id, files := range state {
		j.streams[id] = &stream{Files: files}
	}
	return j, nil
}

func (j *Journal) path(name string) string { return j.fs.PathJoin(j.dir, name) }

// The endings of the names of a relation's files.
const (
	blocksEnding = "blocks"
	indexEnding  = "index"
)

func fileName(relation uint32, number uint64, ending string) string {
	return fmt.Sprintf("%d-%08d.%s", relation, number, ending)
}

func parseFileName(name string) (relation uint32, number uint64, ok bool) {
	_, err := fmt.Sscanf(name, "%d-%d.", &relation, &number)
	return relation, number, err == nil
}

// Owner returns the relation whose rows a file of the journal holds, or 0.
func Owner(name string) uint32 {
	if relation, _, ok := parseFileName(name); ok {
		return relation
	}
	return 0
}

// Close closes the files. No Staging or Reader may be open.
func (j *Journal) Close() error {
	err := j.log.closeSegment()
	for l := range j.lanes {
		err = errors.Join(err, l.file.Close())
	}
	for _, s := range j.streams {
		err = errors.Join(err, s.closeIndex())
	}
	return err
}

// DiskBytes returns the size of a relation's files, those that only an older
// checkpoint needs included.
func (j *Journal) DiskBytes(relation uint32) (bytes int64) {
	disk.Walk(j.fs, j.dir, func(path string, size int64) {
		if Owner(j.fs.PathBase(path)) == relation {
			bytes += size
		}
	})
	return bytes
}
