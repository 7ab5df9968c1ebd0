package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"ebb/exec"
	"ebb/internal/client"
	"ebb/internal/crew"
	"ebb/internal/format"
	"ebb/planner"
	"ebb/sql"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

func (s *session) bindCopyTo(c *planner.Context, tree *sql.CopyTo) (bound, error) {
	options, err := format.ParseOptions(tree.Options, format.To)
	if err != nil {
		return bound{}, err
	}
	source, err := s.bindRows(c, tree.Source)
	return bound{run: func(ctx context.Context, params []types.Value) (*client.Result, error) {
		result, err := source.run(ctx, params)
		if err == nil {
			result.Command, result.Copy = "COPY", options
		}
		return result, err
	}}, err
}

// bindRows binds the query or subscription that a COPY or a cursor reads.
func (s *session) bindRows(c *planner.Context, tree sql.Statement) (bound, error) {
	if subscribe, ok := tree.(*sql.Subscribe); ok {
		return s.bindSubscribe(c, subscribe, false)
	}
	return s.bind(c, tree)
}

func (s *session) bindCopyFrom(c *planner.Context, tree *sql.CopyFrom) (bound, error) {
	options, err := format.ParseOptions(tree.Options, format.From)
	if err != nil {
		return bound{}, err
	}
	load, err := c.CopyFrom(tree)
	if err != nil {
		return bound{}, err
	}
	widen, err := exec.NewProjection(load.Row)
	return bound{writes: "COPY FROM", run: func(context.Context, []types.Value) (*client.Result, error) {
		decoder, err := format.NewDecoder(options, load.Target.Name, load.Columns, s.Style())
		copyIn := func(ctx context.Context, data io.Reader) (int64, error) {
			ctx, stop := s.settings.limitTime(ctx)
			defer stop()
			w, err := s.newWriter(ctx, load.Target, nil, nil)
			if err == nil {
				err = (&loader{writer: w, options: options, columns: load.Columns, decoder: decoder, widen: widen}).load(data)
			}
			if err == nil {
				err = s.txn.SyncEarly()
			}
			if err != nil {
				return 0, err
			}
			return w.finish("COPY").Count, nil
		}
		return &client.Result{Command: "COPY", Counted: true, Columns: load.Columns, Copy: options, CopyIn: copyIn}, err
	}}, err
}

// loader runs a COPY FROM. The session's goroutine cuts the input into chunks and
// writes their rows in order; chunks are decoded on any free cores.
type loader struct {
	*writer
	options *format.Options
	columns []types.Column
	decoder *format.Decoder
	// widen turns the columns of the data into those of the target.
	widen exec.Projection
	queue []*decoding
	// decoding counts those in the queue that are not done.
	decoding atomic.Int32
	rejected rejected
}

type decoding struct {
	chunk *format.Chunk
	done  chan struct{}
	ready
	// kept has the places of its rows in the chunk's, if constraints have left some out.
	kept []int32
	err  error
}

func (l *loader) load(data io.Reader) error {
	defer func() {
		for _, d := range l.queue {
			<-d.done
		}
	}()
	ahead := l.session.db.Workers
	if drawsFromSession(l.target) {
		ahead = 0
	}
	for splitter := l.decoder.Split(data); ; {
		chunk, err := splitter.Next()
		if chunk == nil || err != nil {
			// An earlier line may be at fault, and comes first.
			if err = cmp.Or(l.writeDownTo(0), err); err != nil {
				return err
			}
			return l.finishInput()
		}
		l.start(&decoding{chunk: chunk, done: make(chan struct{})})
		if err := l.writeDownTo(ahead); err != nil {
			return err
		}
	}
}

// start decodes a chunk. If other work leaves the load no second core, that is best
// done on this one, which has the chunk in its cache.
func (l *loader) start(d *decoding) {
	l.queue = append(l.queue, d)
	run := crew.Go
	if crew.Free()+int(l.decoding.Load()) < 2 {
		run = crew.Do
	}
	l.decoding.Add(1)
	run(func() {
		defer close(d.done)
		defer l.decoding.Add(-1)
		d.err = exec.Guard(func() error { return l.decode(d) })
	})
}

func (l *loader) finishInput() error {
	warnings, err := l.decoder.Finish()
	for _, warning := range warnings {
		l.session.notify(warning)
	}
	if err != nil {
		return err
	}
	return l.listRejected()
}

func (l *loader) decode(d *decoding) error {
	rows, err := l.decoder.Decode(d.chunk)
	if err != nil || rows.Len == 0 {
		return err
	}
	whole, err := l.widen.Apply(l.env, rows)
	if err == nil && l.options.IgnoresErrors {
		return l.prepareIgnoring(d, rows, whole)
	} else if err == nil {
		d.ready, err = l.prepare(whole)
	}
	return err
}

// writeDownTo writes the chunks that are decoded, and waits for more until no
// more than this many are left.
func (l *loader) writeDownTo(left int) error {
	for len(l.queue) > 0 {
		d := l.queue[0]
		select {
		case <-d.done:
		default:
			if len(l.queue) <= left {
				return nil
			}
			<-d.done
		}
		l.queue[0], l.queue = nil, l.queue[1:]
		if d.err == nil {
			d.err = l.noteRejected(d.chunk)
		}
		if d.err == nil && d.rows != nil {
			d.err = l.insert(d.ready, nil)
		}
		if at := (rowError{}); errors.As(d.err, &at) {
			if d.kept != nil {
				at.row = int(d.kept[at.row])
			}
			sqlerr.From(d.err).Where = d.chunk.Where(at.row)
		}
		if d.err != nil {
			return d.err
		}
		l.session.txn.Recycle(d.chunk.Release)
	}
	return nil
}
