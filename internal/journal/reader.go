package journal

import (
	"iter"
	"sync/atomic"

	"ebb/internal/batch"
)

// Reader reads one relation's blocks and, for a stream, its commits as they stood
// when it began. While it is open no file is deleted that was needed then, or has
// been since.
type Reader struct {
	journal  *Journal
	relation uint32
	layout   batch.Layout
	index    []File
	tail     []Piece
	erasures []Erasure
	lead     atomic.Int64 // for decodeFrame
}

// Read begins to read a relation. The Reader must be closed.
func (j *Journal) Read(relation uint32, layout batch.Layout) *Reader {
	r := &Reader{journal: j, relation: relation, layout: layout}
	j.mu.Lock()
	defer j.mu.Unlock()
	if s := j.streams[relation]; s != nil {
		r.index, r.tail, r.erasures = s.Index, s.tail, s.Erasures
	}
	j.readers[r] = j.lastCut
	return r
}

// Close ends the reading.
func (r *Reader) Close() {
	r.journal.mu.Lock()
	defer r.journal.mu.Unlock()
	delete(r.journal.readers, r)
}

// Pieces yields the stream's pieces in order, from the first with a run that is
// after both the commit and the time.
func (r *Reader) Pieces(commit uint64, time int64) iter.Seq2[Piece, error] {
	return func(yield func(Piece, error) bool) {
		offer := func(p Piece) bool {
			last := p.Runs[len(p.Runs)-1]
			return last.Commit <= commit || last.Time <= time || yield(p, nil)
		}
		for _, file := range r.index {
			if file.LastCommit <= commit || file.LastTime <= time {
				continue
			}
			if more, err := r.readIndex(file, offer); err != nil {
				yield(Piece{}, err)
				return
			} else if !more {
				return
			}
		}
		for _, p := range r.tail {
			if !offer(p) {
				return
			}
		}
	}
}

func (r *Reader) readIndex(file File, offer func(Piece) bool) (more bool, err error) {
	path := r.journal.path(fileName(r.relation, file.Number, indexEnding))
	return eachFrame(r.journal.fs, path, file.Bytes, true, func(payload []byte) bool { return offer(readPiece(payload)) })
}
