package journal

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"ebb/internal/disk"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// commitLog is a row of segments, each named after its first commit. The records
// that share a sync share a frame, so only the very last frame can be torn. Once it is
// synced a mark follows it, until the next takes its place, to tell damage from a tear.
type commitLog struct {
	fs  vfs.FS
	dir string

	segment vfs.File
	// Zeros are written ahead of the records, up to zeroed. Syncing a record then
	// changes no file size, which halves its cost, and a full disk shows before
	// any of the record has been written.
	end, zeroed int64
	frame       []byte
	unmarked    bool
	wantsRoll   atomic.Bool
}

const (
	segmentBytes   = 32 << 20
	zeroAheadBytes = 256 << 10
)

// syncedMark is the payload of the mark. No record starts so, since commits count from 1.
const syncedMark = 0

func segmentName(first uint64) string { return fmt.Sprintf("%016d.log", first) }

// segments returns the first commit of each segment, in order.
func (l *commitLog) segments() ([]uint64, error) {
	names, err := l.fs.List(l.dir)
	var firsts []uint64
	for _, name := range names {
		if first, ok := FirstCommit(name); ok {
			firsts = append(firsts, first)
		}
	}
	slices.Sort(firsts)
	return firsts, err
}

// ErrInDoubt marks a failed Append whose records may or may not be on the disk.
// Nothing more may be appended; a restart will tell.
var ErrInDoubt = errors.New("the commit log could not be written")

// Append makes records durable. They must carry on the numbering. After an error
// other than ErrInDoubt none of them is in the log.
func (j *Journal) Append(records []*Record) error {
	l := &j.log
	l.frame = startFrame(l.frame[:0])
	for _, r := range records {
		l.frame = r.append(l.frame)
	}
	if err := l.makeRoom(records[0].Number, int64(len(l.frame))+frameHeaderBytes+1); err != nil {
		return err
	}
	sealFrame(l.frame, l.end)
	l.unmarked = false
	_, err := l.segment.WriteAt(l.frame, l.end)
	if err == nil {
		err = l.segment.SyncData()
	}
	if err != nil {
		return errors.Join(ErrInDoubt, err)
	}
	l.end, l.unmarked = l.end+int64(len(l.frame)), true
	return nil
}

// MarkSynced follows an Append, unless the next is about to take the mark's place.
func (j *Journal) MarkSynced() { j.log.mark() }

func (l *commitLog) mark() {
	if l.unmarked {
		frame := append(startFrame(make([]byte, 0, frameHeaderBytes+1)), syncedMark)
		sealFrame(frame, l.end)
		l.unmarked = false
		_, _ = l.segment.WriteAt(frame, l.end) // the records are durable without it
	}
}

func (l *commitLog) makeRoom(next uint64, bytes int64) (err error) {
	if l.wantsRoll.Swap(false) || l.end >= segmentBytes {
		if err := l.closeSegment(); err != nil {
			return err
		}
	}
	if l.segment == nil {
		if l.segment, err = disk.Create(l.fs, l.fs.PathJoin(l.dir, segmentName(next)), fileHeader()); err != nil {
			return err
		}
		l.end, l.zeroed = fileHeaderBytes, fileHeaderBytes
	}
	if l.end+bytes <= l.zeroed {
		return nil
	}
	// A quiet database rolls its log at each checkpoint, and should not write much for that.
	upTo := l.end + bytes + min(4*l.end+4096, zeroAheadBytes)
	if _, err := l.segment.WriteAt(make([]byte, upTo-l.zeroed), l.zeroed); err != nil {
		return err
	}
	l.zeroed = upTo
	return nil
}

func (l *commitLog) closeSegment() error {
	l.mark()
	segment := l.segment
	if l.segment, l.end = nil, 0; segment == nil {
		return nil
	}
	return segment.Close()
}

// Replay passes on each record after the given commit, in order. A torn frame at
// the end, which nobody was told had been committed, is left out. Any other
// damage is an error.
func (j *Journal) Replay(after uint64, apply func(*Record) error) error {
	firsts, err := j.log.segments()
	if err != nil {
		return err
	}
	for i, first := range firsts {
		if i+1 < len(firsts) && firsts[i+1] <= after+1 {
			continue
		}
		path := j.path(segmentName(first))
		if first > after+1 {
			return damaged(path, "commits %d to %d should come before it, and are missing", after+1, first-1)
		}
		err := j.log.read(path, func(r *Record) error {
			if r.Number <= after {
				return nil
			}
			after = r.Number
			return apply(r)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *commitLog) read(path string, apply func(*Record) error) error {
	content, err := disk.ReadFile(l.fs, path)
	if err != nil {
		return err
	}
	start, end, err := ReadSegment(path, content, func(r *Record, _ int) error { return apply(r) })
	if err != nil {
		return err
	}
	// The last frame is about to be seen, yet its sync may have been cut off or have
	// failed. Linux then keeps it in memory only, and must be given it again.
	f, err := l.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(content[start:end], int64(start))
	return errors.Join(err, f.Sync(), f.Close())
}

// ReadSegment passes on the records in a segment, each with the end of its frame, and
// returns where their last frame lies.
func ReadSegment(path string, content []byte, apply func(r *Record, end int) error) (start, end int, err error) {
	offset := fileHeaderBytes
	for offset < len(content) {
		payload, ok := openFrame(content[offset:], int64(offset))
		if !ok {
			break
		}
		if err := checkFileHeader(path, content); err != nil || payload[0] == syncedMark {
			return start, end, err
		}
		for f := fields(payload); len(f) > 0; {
			if err := apply(readRecord(&f), offset+frameHeaderBytes+len(payload)); err != nil {
				return 0, 0, err
			}
		}
		start, offset = offset, offset+frameHeaderBytes+len(payload)
		end = offset
	}
	for later := offset + 1; later < len(content); later++ {
		if _, ok := openFrame(content[later:], int64(later)); ok {
			return 0, 0, damaged(path, "the commit at byte %d was synced, and cannot be read", offset)
		}
	}
	return start, end, nil
}

// trim deletes the segments that hold nothing after the given commit.
func (l *commitLog) trim(through uint64) error {
	firsts, err := l.segments()
	for i := 0; err == nil && i+1 < len(firsts) && firsts[i+1] <= through+1; i++ {
		err = l.fs.Remove(l.fs.PathJoin(l.dir, segmentName(firsts[i])))
	}
	return err
}

func (l *commitLog) bytes() (total int64) {
	firsts, _ := l.segments()
	for _, first := range firsts {
		total += disk.Size(l.fs, l.fs.PathJoin(l.dir, segmentName(first)))
	}
	return total
}
