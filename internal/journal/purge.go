package journal

import (
	"context"
	"errors"
	"iter"
	"slices"

	"ebb/internal/batch"
	"ebb/internal/disk"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Purge takes erased rows out of a stream's files. It copies the files that have any,
// and the index files that point into those, beside commits, readers and cuts. The
// old files are then retired like any others, once no checkpoint or reader needs them.
type Purge struct {
	// reader has the sealed commits, and the erasures that cover nothing later.
	reader *Reader
	blocks []File
	// dirty marks the files to copy, and copies holds what has been made of them.
	// Both go by number, which no two files share.
	dirty  map[uint64]bool
	copies map[uint64]*fileCopy
}

type fileCopy struct {
	name   string
	number uint64
	file   vfs.File // nil once it is durable
	end    int64
}

// Purge begins to purge a stream, or returns nil if it needs none. No cut may be
// unsealed. It covers the erasures up to a commit that an earlier cut has sealed.
func (j *Journal) Purge(relation uint32, layout batch.Layout, through uint64) (*Purge, error) {
	p := &Purge{reader: j.Read(relation, layout), dirty: map[uint64]bool{}, copies: map[uint64]*fileCopy{}}
	r := p.reader
	r.tail, r.erasures = nil, slices.DeleteFunc(slices.Clone(r.erasures), func(e Erasure) bool { return e.Commit > through })
	j.mu.Lock()
	var err error
	if s := j.streams[relation]; s != nil {
		for _, file := range s.Blocks {
			if file.Tainted {
				p.dirty[file.Number] = true
			}
		}
		if p.blocks = s.Blocks; len(r.erasures)+len(p.dirty) > 0 {
			err = s.closeIndex()
		}
	}
	j.mu.Unlock()
	if len(r.erasures)+len(p.dirty) == 0 || err != nil {
		r.Close()
		return nil, err
	}
	return p, nil
}

// load yields the pieces of an index file, with the columns that wanted asks for.
// A piece whose block file retention has dropped comes without its rows.
func (p *Purge) load(ctx context.Context, index File, wanted func(Piece) []bool) iter.Seq2[Loaded, error] {
	return p.reader.Load(func(yield func(Piece, error) bool) {
		more, err := p.reader.readIndex(index, func(piece Piece) bool {
			if b := piece.Block; b.bytes > 0 && !slices.ContainsFunc(p.blocks, func(f File) bool { return f.Number == b.file }) {
				piece.Block, piece.Runs[0].Rows = Block{}, 0
			}
			return yield(piece, ctx.Err())
		})
		if !more && err != nil {
			yield(Piece{}, err)
		}
	}, wanted)
}

// Copy writes the new files, durably.
func (p *Purge) Copy(ctx context.Context) error {
	none := make([]bool, len(p.reader.layout.Types))
	pointsTo := map[[2]uint64]bool{}
	for _, index := range p.reader.index {
		for l, err := range p.load(ctx, index, func(Piece) []bool { return none }) {
			if err != nil {
				return err
			}
			holder := index.Number
			if l.Block.bytes > 0 {
				holder, pointsTo[[2]uint64{index.Number, l.Block.file}] = l.Block.file, true
			}
			if l.Rows.Len < l.Block.Rows {
				p.dirty[holder] = true
			}
		}
	}
	for files := range pointsTo {
		if p.dirty[files[1]] {
			p.dirty[files[0]] = true
		}
	}
	for _, index := range p.reader.index {
		if p.dirty[index.Number] {
			if err := p.copyIndex(ctx, index); err != nil {
				return err
			}
		}
	}
	var err error
	for _, c := range p.copies {
		err = errors.Join(err, c.finish())
	}
	return err
}

func (p *Purge) copyIndex(ctx context.Context, index File) error {
	none := make([]bool, len(p.reader.layout.Types))
	rewrites := func(piece Piece) bool { return piece.Block.bytes == 0 || p.dirty[piece.Block.file] }
	var frame []byte
	for l, err := range p.load(ctx, index, func(piece Piece) []bool {
		if rewrites(piece) {
			return nil
		}
		return none
	}) {
		if err != nil {
			return err
		}
		switch old := l.Block; {
		case l.Rows.Len == 0:
			l.Block = Block{}
		case old.bytes == 0:
			l.Block = Block{Rows: l.Rows.Len, inline: batch.AppendBlock(nil, l.Rows)}
		case rewrites(l.Piece):
			if l.Block, err = p.writeBlock(old.file, Encode(l.Rows)); err != nil {
				return err
			}
		}
		frame = l.append(startFrame(frame[:0]))
		if _, err := p.write(index.Number, indexEnding, frame); err != nil {
			return err
		}
	}
	return p.copies[index.Number].finish()
}

func (p *Purge) writeBlock(original uint64, e Encoded) (Block, error) {
	defer e.release()
	frame := e.withTable()
	c, err := p.write(original, blocksEnding, frame)
	if err != nil {
		return Block{}, err
	}
	return Block{Rows: e.rows, file: c.number, offset: c.end - int64(len(frame)), bytes: len(frame)}, nil
}

// write appends a frame to the copy of a file, which it makes if need be.
func (p *Purge) write(original uint64, ending string, frame []byte) (c *fileCopy, err error) {
	j := p.reader.journal
	if c = p.copies[original]; c == nil {
		j.mu.Lock()
		c = &fileCopy{name: fileName(p.reader.relation, j.nextFile, ending), number: j.nextFile, end: fileHeaderBytes}
		j.nextFile++
		j.copies[c.name], p.copies[original] = true, c
		j.mu.Unlock()
		if c.file, err = disk.Create(j.fs, j.path(c.name), fileHeader()); err != nil {
			return nil, err
		}
	}
	sealFrame(frame, c.end)
	_, err = c.file.WriteAt(frame, c.end)
	c.end += int64(len(frame))
	return c, err
}

func (c *fileCopy) finish() error {
	file := c.file
	if c.file = nil; file == nil {
		return nil
	}
	return errors.Join(file.SyncData(), file.Close())
}

// Swap puts the copies in the place of their files, for readers and for the next
// cut. No cut may be unsealed.
func (p *Purge) Swap() {
	r, j := p.reader, p.reader.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	s := j.streams[r.relation]
	if s == nil {
		return
	}
	var sealed uint64
	if len(r.index) > 0 {
		sealed = r.index[len(r.index)-1].LastCommit
	}
	swap := func(files []File) (swapped []File) {
		for _, file := range files {
			// A transaction that was open has added to the file, or may yet.
			if !p.dirty[file.Number] || file.LastCommit > sealed || j.isOpen(file.Number) {
				file.Tainted = p.dirty[file.Number]
				swapped = append(swapped, file)
			}
			if c := p.copies[file.Number]; c != nil {
				delete(p.copies, file.Number)
				delete(j.copies, c.name)
				file.Number, file.Bytes, file.LastCommit, file.Tainted = c.number, c.end, min(file.LastCommit, sealed), false
				swapped = append(swapped, file)
			}
		}
		return swapped
	}
	s.Files = Files{Index: swap(s.Index), Blocks: swap(s.Blocks), Erasures: slices.Clone(s.Erasures[len(r.erasures):])}
}

// Close ends the purge, and deletes the copies that Swap has not put in place.
func (p *Purge) Close() {
	j := p.reader.journal
	for _, c := range p.copies {
		// A copy that cannot be deleted now is retired by the next cut.
		_ = errors.Join(c.finish(), j.fs.Remove(j.path(c.name)))
		j.mu.Lock()
		delete(j.copies, c.name)
		j.mu.Unlock()
	}
	p.reader.Close()
}
