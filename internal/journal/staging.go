package journal

import (
	"errors"
	"slices"
)

// inlineBytes is how much of a transaction's rows may lie in its record.
const inlineBytes = 128 << 10

// Staging holds the rows of one transaction until it ends. The zero Staging is
// of no use; see Journal.Stage.
type Staging struct {
	journal *Journal
	inlined int
	lanes   []*lane
}

// Stage starts a Staging, which must be ended by Release.
func (j *Journal) Stage() *Staging { return &Staging{journal: j} }

// Add stages a batch, and uses e up. With readSoon the rows stay in the system's cache, and
// Load can read them back at once. Others cost less to write, and need a Flush first.
func (s *Staging) Add(relation uint32, e Encoded, readSoon bool) (Block, error) {
	defer e.release()
	// Inline rows are written again at the next cut. That pays only while it saves a sync.
	if block := e.block(); s.inlined+len(block) <= inlineBytes && s.openLane(relation) == nil {
		s.inlined += len(block)
		return Block{Rows: e.rows, inline: slices.Clone(block)}, nil
	}
	l, err := s.lane(relation)
	if err == nil && readSoon {
		err = l.flush()
	} else if err == nil {
		err = l.bypassCache()
	}
	if err != nil {
		return Block{}, err
	}
	frame, offset := e.withTable(), l.end
	if err := l.append(frame); err != nil {
		return Block{}, err
	}
	return Block{Rows: e.rows, file: l.number, offset: offset, bytes: len(frame)}, nil
}

// openLane returns a lane that the staging holds and that has room, or nil.
func (s *Staging) openLane(relation uint32) *lane {
	for _, l := range slices.Backward(s.lanes) {
		if l.relation == relation && l.end < blockFileBytes {
			return l
		}
	}
	return nil
}

func (s *Staging) lane(relation uint32) (*lane, error) {
	if l := s.openLane(relation); l != nil {
		return l, nil
	}
	l, err := s.journal.takeLane(relation)
	if err == nil {
		s.lanes = append(s.lanes, l)
	}
	return l, err
}

// Flush lets Load read back all that has been staged.
func (s *Staging) Flush() error { return s.eachLane((*lane).flush) }

// Sync makes the staged rows durable. It comes before the Append that names them,
// which must not follow if it has ever failed.
func (s *Staging) Sync() error { return s.eachLane((*lane).sync) }

func (s *Staging) eachLane(work func(*lane) error) (err error) {
	for _, l := range s.lanes {
		err = errors.Join(err, work(l))
	}
	return err
}

// Release ends the staging. committed says that its record has been appended,
// or may have been; otherwise its rows are discarded.
func (s *Staging) Release(committed bool) {
	j := s.journal
	_ = s.Flush() // anything left to write is discarded
	for _, l := range s.lanes {
		j.mu.Lock()
		if committed && l.end < blockFileBytes && !l.closing {
			l.committed, j.lanes[l] = l.end, false
		} else {
			// After a failure the file may not be fit to sync again, so it is left.
			_ = j.closeLane(l)
			if !committed && l.committed == fileHeaderBytes {
				_ = j.fs.Remove(j.path(l.name())) // else the next cut retires it
			}
		}
		j.mu.Unlock()
	}
	s.lanes = nil
}
