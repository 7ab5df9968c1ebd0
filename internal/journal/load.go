package journal

import (
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"ebb/internal/batch"
	"ebb/internal/crew"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Loaded is a piece with its rows.
type Loaded struct {
	Piece
	Rows *batch.Batch
}

// Load yields each piece with its rows. The workers decode some way ahead, also while
// the caller is busy. wanted marks the columns to read of a piece, or is nil for all.
func (r *Reader) Load(pieces iter.Seq2[Piece, error], wanted func(Piece) []bool) iter.Seq2[Loaded, error] {
	return func(yield func(Loaded, error) bool) {
		l := &loading{Reader: r, yield: yield, seats: make(chan struct{}, 2*r.journal.workers), files: map[uint64]vfs.File{}}
		defer l.close()
		for piece, err := range pieces {
			if err == nil {
				err = l.add(piece, r.withErasures(piece, wanted(piece)))
			}
			if err != nil {
				yield(Loaded{}, err)
				return
			}
			if l.next.full() && !l.advance() {
				return
			}
		}
		l.start()
		l.yieldDownTo(0)
	}
}

// Blocks is Load for blocks that a Staging or a Record names.
func (r *Reader) Blocks(blocks []Block, wanted []bool) iter.Seq2[Loaded, error] {
	return r.Load(func(yield func(Piece, error) bool) {
		_ = slices.ContainsFunc(blocks, func(b Block) bool { return !yield(Piece{Block: b}, nil) })
	}, func(Piece) []bool { return wanted })
}

const (
	// A share is complete once it reaches any of these sizes.
	sharePieces = 128
	shareRows   = 16 << 10
	shareBytes  = 1 << 20
	// So many shares, of so many bytes together, may be decoded before the caller asks for them.
	sharesAhead = 6
	bytesAhead  = 8 << 20
	// maxOpenFiles is how many block files a Load has open before it closes them all.
	maxOpenFiles = 16
)

// loading is a Load under way.
type loading struct {
	*Reader
	yield        func(Loaded, error) bool
	next         share
	started      []*share
	startedBytes int
	// seats holds a token for each share that is being read. There are two for each
	// worker, so that one can work while the other waits for the disk.
	seats   chan struct{}
	stopped atomic.Bool
	files   map[uint64]vfs.File
}

// share is consecutive pieces that one goroutine decodes.
type share struct {
	pieces      []pending
	rows, bytes int
	done        chan error
}

type pending struct {
	Loaded
	wanted []bool
	file   vfs.File // nil unless it is to be read
}

func (s *share) full() bool {
	return len(s.pieces) >= sharePieces || s.rows >= shareRows || s.bytes >= shareBytes
}

func (l *loading) add(piece Piece, wanted []bool) (err error) {
	p, b := pending{Loaded: Loaded{Piece: piece}, wanted: wanted}, piece.Block
	if b.Rows == 0 || wanted != nil && !slices.Contains(wanted, true) {
		p.Rows = &batch.Batch{Len: b.Rows, Columns: make([]batch.Vector, len(l.layout.Types))}
	} else if p.file = l.files[b.file]; p.file == nil && b.inline == nil {
		var options []vfs.OpenOption
		if b.bytes >= 8*skippedBytes && slices.Contains(wanted, false) {
			options = append(options, vfs.RandomReadsOption) // reading ahead would fetch the other columns
		}
		if p.file, err = l.journal.fs.Open(l.blockPath(b), options...); err != nil {
			return err
		}
		l.files[b.file] = p.file
	}
	l.next.pieces, l.next.rows, l.next.bytes = append(l.next.pieces, p), l.next.rows+b.Rows, l.next.bytes+b.Bytes()
	return nil
}

// advance starts the next share and makes room for another. It reports whether to go on.
func (l *loading) advance() bool {
	if l.start(); len(l.files) <= maxOpenFiles {
		return l.yieldDownTo(sharesAhead)
	}
	more := l.yieldDownTo(0)
	if more {
		l.closeFiles()
	}
	return more
}

func (l *loading) start() {
	s := l.next
	s.done, l.startedBytes = make(chan error, 1), l.startedBytes+s.bytes
	alone := len(l.started) == 0 && !s.full()
	if l.next, l.started = (share{}), append(l.started, &s); alone {
		s.done <- l.decodeShare(&s)
		return
	}
	crew.Go(func() {
		l.seats <- struct{}{}
		s.done <- l.decodeShare(&s)
		<-l.seats
	})
}

func (l *loading) decodeShare(s *share) (err error) {
	for i := 0; i < len(s.pieces) && err == nil && !l.stopped.Load(); i++ {
		if p := &s.pieces[i]; p.Rows == nil {
			p.Rows, err = l.decode(p)
		}
	}
	return err
}

func (r *Reader) decode(p *pending) (*batch.Batch, error) {
	b := p.Block
	if b.inline != nil {
		return r.layout.Decode(b.inline, p.wanted)
	}
	rows, err := decodeFrame(p.file, b, r.layout, p.wanted, &r.lead)
	if errors.Is(err, errChecksum) {
		return nil, damaged(r.blockPath(b), "the checksum at byte %d does not match", b.offset)
	} else if err != nil {
		return nil, cutShort(r.blockPath(b), err)
	}
	return rows, nil
}

func (r *Reader) blockPath(b Block) string {
	return r.journal.path(fileName(r.relation, b.file, blocksEnding))
}

// yieldDownTo yields the oldest shares until at most so many are left, and reports whether to go on.
func (l *loading) yieldDownTo(left int) bool {
	for len(l.started) > left || l.startedBytes > bytesAhead {
		s := l.started[0]
		l.started, l.startedBytes = slices.Delete(l.started, 0, 1), l.startedBytes-s.bytes
		if err := <-s.done; err != nil {
			l.yield(Loaded{}, err)
			return false
		}
		for _, p := range s.pieces {
			if l.hideErased(&p.Loaded); !l.yield(p.Loaded, nil) {
				return false
			}
		}
	}
	return true
}

func (l *loading) close() {
	l.stopped.Store(true)
	for _, s := range l.started {
		<-s.done
	}
	l.closeFiles()
}

func (l *loading) closeFiles() {
	for _, f := range l.files {
		_ = f.Close() // it was only read
	}
	clear(l.files)
}
