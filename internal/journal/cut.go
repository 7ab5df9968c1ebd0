package journal

import (
	"errors"
	"maps"
	"slices"

	"ebb/internal/batch"
	"ebb/internal/disk"
)

// Stream is what a cut must know of a stream.
type Stream struct {
	Layout batch.Layout
	// Trimmed is the time of the last commit whose rows may go.
	Trimmed int64
	// Stale is the time before which a file must not have been started if it is
	// to take more rows, so that retention can drop it before long.
	Stale int64
}

// Cut is the journal as of one commit, for a checkpoint.
type Cut struct {
	journal *Journal
	streams map[uint32]Stream
	tails   map[uint32][]Piece
	state   State
}

// Cut begins the checkpoint with this id, between two calls of Applied. Streams
// that are not listed have been dropped.
func (j *Journal) Cut(id uint64, streams map[uint32]Stream) (*Cut, error) {
	j.log.wantsRoll.Store(true)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lastCut = id
	c := &Cut{journal: j, streams: streams, tails: map[uint32][]Piece{}, state: State{}}
	var err error
	for relation, s := range j.streams {
		about, exists := streams[relation]
		if !exists {
			err = errors.Join(err, s.closeIndex())
			delete(j.streams, relation)
			continue
		}
		if n := len(s.Index); n > 0 && (s.Index[n-1].FirstTime < about.Stale || s.Index[n-1].LastTime <= about.Trimmed || s.Index[n-1].Bytes >= blockFileBytes) {
			err = errors.Join(err, s.closeIndex())
		}
		trimmed := func(f File) bool { return f.LastTime <= about.Trimmed }
		s.Files = Files{slices.DeleteFunc(slices.Clone(s.Index), trimmed), slices.DeleteFunc(slices.Clone(s.Blocks), trimmed), s.Erasures}
		c.state[relation], c.tails[relation] = s.Files, s.tail
	}
	for l, held := range j.lanes {
		files := c.state[l.relation].Blocks
		if !held && !slices.ContainsFunc(files, func(f File) bool { return f.Number == l.number && f.FirstTime >= streams[l.relation].Stale }) {
			err = errors.Join(err, j.closeLane(l))
		}
	}
	return c, errors.Join(err, j.retire(id))
}

// Live returns the names of the relations' files that are in use.
func (j *Journal) Live() map[string]bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.live()
}

func (j *Journal) live() map[string]bool {
	live := maps.Clone(j.copies)
	for relation, s := range j.streams {
		for name := range s.all(relation) {
			live[name] = true
		}
	}
	for l := range j.lanes {
		live[l.name()] = true
	}
	return live
}

// retire notes the files that nothing refers to any more. It needs j.mu.
func (j *Journal) retire(cut uint64) error {
	live := j.live()
	names, err := j.fs.List(j.dir)
	for _, name := range names {
		if Owner(name) != 0 && !live[name] && j.retired[name] == 0 {
			j.retired[name] = cut
		}
	}
	return err
}

// Seal moves the streams' commits from memory to their index files, durably, and
// returns what the checkpoint must hold.
func (c *Cut) Seal() (State, error) {
	for _, relation := range slices.Sorted(maps.Keys(c.tails)) {
		if err := c.seal(relation); err != nil {
			return nil, err
		}
	}
	return c.state, nil
}

func (c *Cut) seal(relation uint32) error {
	j, tail, files := c.journal, c.tails[relation], c.state[relation]
	if len(tail) == 0 {
		return nil
	}
	j.mu.Lock()
	s, number := j.streams[relation], j.nextFile
	j.nextFile++
	j.mu.Unlock()

	end := int64(fileHeaderBytes)
	var err error
	if s.index != nil {
		last := files.Index[len(files.Index)-1]
		number, end = last.Number, last.Bytes
	} else if s.index, err = disk.Create(j.fs, j.path(fileName(relation, number, indexEnding)), fileHeader()); err != nil {
		return err
	}
	if end, err = c.writeIndex(s, c.streams[relation].Layout, tail, end); err != nil {
		return errors.Join(err, s.closeIndex())
	}
	files.Index = extend(files.Index, number, end, tail[0].Runs[0], tail[len(tail)-1].Runs[0])
	c.state[relation] = files

	j.mu.Lock()
	defer j.mu.Unlock()
	s.Index, s.tail = files.Index, slices.Clone(s.tail[len(tail):])
	return nil
}

func (c *Cut) writeIndex(s *stream, layout batch.Layout, pieces []Piece, end int64) (int64, error) {
	var frames []byte
	for len(pieces) > 0 {
		piece, n, err := mergeSmall(pieces, layout)
		if err != nil {
			return 0, err
		}
		start := len(frames)
		frames = piece.append(startFrame(frames))
		sealFrame(frames[start:], end+int64(start))
		if pieces = pieces[n:]; len(frames) >= batch.TargetBytes || len(pieces) == 0 {
			if _, err := s.index.WriteAt(frames, end); err != nil {
				return 0, err
			}
			end, frames = end+int64(len(frames)), frames[:0]
		}
	}
	return end, s.index.SyncData()
}

// mergeSmall makes one piece of the first n, as many as are small.
func mergeSmall(pieces []Piece, layout batch.Layout) (merged Piece, n int, err error) {
	small := func(p Piece) bool { return p.Block.bytes == 0 && p.Block.Rows < batch.TargetRows/4 }
	if !small(pieces[0]) {
		return pieces[0], 1, nil
	}
	rows := batch.New(layout.Types, 0)
	for ; n < min(len(pieces), batch.TargetRows) && small(pieces[n]) && !rows.Full(); n++ {
		merged.Runs = append(merged.Runs, pieces[n].Runs...)
		if pieces[n].Block.Rows > 0 {
			b, err := layout.Decode(pieces[n].Block.inline, nil)
			if err != nil {
				return Piece{}, 0, err
			}
			rows.AppendBatch(b)
		}
	}
	if rows.Len > 0 {
		merged.Block = Block{Rows: rows.Len, inline: batch.AppendBlock(nil, rows)}
	}
	return merged, n, nil
}

// Trim deletes what only checkpoints before the oldest retained one needed. That
// one has this id, and holds this commit.
func (j *Journal) Trim(id, commit uint64) error {
	j.mu.Lock()
	for _, began := range j.readers {
		id = min(id, began)
	}
	var names []string
	for name, cut := range j.retired {
		if cut <= id {
			names = append(names, name)
			delete(j.retired, name)
		}
	}
	j.mu.Unlock()
	err := j.log.trim(commit)
	for _, name := range names {
		err = errors.Join(err, j.fs.RemoveAll(j.path(name)))
	}
	return err
}

// Lingering reports whether further checkpoints would let files go, even if
// nothing more is committed. logKept says that an old checkpoint still needs part
// of the log, and trimmed gives each stream's Trimmed.
func (j *Journal) Lingering(logKept bool, trimmed func(relation uint32) int64) bool {
	if logKept && j.log.bytes() > 1<<20 {
		return true
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for relation, s := range j.streams {
		for _, file := range s.all(relation) {
			if file.LastTime <= trimmed(relation) {
				return true
			}
		}
	}
	return len(j.retired) > 0 && len(j.readers) == 0
}
