package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/errgroup"
)

// messageBytes is the size of a CopyData message.
const messageBytes = 1 << 20

// loading says how rows are sent to Ebb.
type loading struct {
	Connections int   `default:"5" help:"Connections over which Ebb's commits overlap. They still commit in order."`
	CommitKiB   int64 `default:"4096" name:"commit-kib" help:"The size of one commit's CSV."`
}

// span is a range of bytes in a table's file.
type span struct{ start, end int64 }

// cut divides the input into commits, each of which has a span for each table.
func (in input) cut(commitBytes int64) (commits [][]span) {
	spans := make([]span, len(in))
	for mark := range in[0].Marks {
		var size int64
		for i, table := range in {
			spans[i].end = table.Marks[mark]
			size += spans[i].end - spans[i].start
		}
		if size >= commitBytes || mark == len(in[0].Marks)-1 {
			commits = append(commits, spans)
			spans = make([]span, len(in))
			for i, table := range in {
				spans[i].start = table.Marks[mark]
			}
		}
	}
	return commits
}

// readThrough brings the input into the system's cache, as Flink's warm-up runs do.
func (in input) readThrough() error {
	for _, table := range in {
		file, err := os.Open(table.Path)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// loader is a connection that sends files by COPY. It shares the cores with the
// server, so it lets the kernel move the bytes from file to socket.
type loader struct {
	*pgconn.HijackedConn
	in    input
	files []*os.File
}

func newLoader(ctx context.Context, url string, in input) (*loader, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.DialFunc = (&net.Dialer{Control: sendUnpaced}).DialContext
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	l := &loader{in: in}
	if l.HijackedConn, err = conn.Hijack(); err != nil {
		return nil, err
	}
	for _, table := range in {
		file, err := os.Open(table.Path)
		if err != nil {
			l.close()
			return nil, err
		}
		l.files = append(l.files, file)
	}
	return l, nil
}

func (l *loader) close() {
	l.Conn.Close()
	for _, file := range l.files {
		file.Close()
	}
}

// load has the loaders take the commits in turn. Each sends its rows at once,
// and COMMIT only when the commit before has been acknowledged.
func load(ctx context.Context, loaders []*loader, commits [][]span) error {
	turns := make([]chan struct{}, len(commits)+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	group, ctx := errgroup.WithContext(ctx)
	for first, l := range loaders {
		group.Go(func() error {
			for i := first; i < len(commits); i += len(loaders) {
				if err := l.send(commits[i]); err != nil {
					return err
				}
				select {
				case <-turns[i]:
				case <-ctx.Done():
					return ctx.Err()
				}
				if err := l.exchange(&pgproto3.Query{String: "COMMIT"}); err != nil {
					return err
				}
				close(turns[i+1])
			}
			return nil
		})
	}
	return group.Wait()
}

// send begins a transaction and copies a span of each table into it.
func (l *loader) send(spans []span) error {
	begin := "BEGIN; "
	for i, s := range spans {
		if err := l.exchange(&pgproto3.Query{String: begin + "COPY " + l.in[i].Name + " FROM STDIN WITH (FORMAT csv)"}); err != nil {
			return err
		}
		begin = ""
		if _, err := l.files[i].Seek(s.start, io.SeekStart); err != nil {
			return err
		}
		for at := s.start; at < s.end; at += messageBytes {
			size := min(messageBytes, s.end-at)
			if _, err := l.Conn.Write(binary.BigEndian.AppendUint32([]byte{'d'}, uint32(size+4))); err != nil {
				return err
			}
			if _, err := io.CopyN(l.Conn, l.files[i], size); err != nil {
				return err
			}
		}
		if err := l.exchange(&pgproto3.CopyDone{}); err != nil {
			return err
		}
	}
	return nil
}

// exchange sends a message and waits until the server wants more. A warning,
// as for a late row, is an error here.
func (l *loader) exchange(message pgproto3.FrontendMessage) error {
	l.Frontend.Send(message)
	if err := l.Frontend.Flush(); err != nil {
		return err
	}
	for {
		reply, err := l.Frontend.Receive()
		switch reply := reply.(type) {
		case nil:
			return errors.Join(io.ErrUnexpectedEOF, err)
		case *pgproto3.ReadyForQuery, *pgproto3.CopyInResponse:
			return nil
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(reply)
		case *pgproto3.NoticeResponse:
			if reply.Severity == "WARNING" {
				return fmt.Errorf("warning: %s", reply.Message)
			}
		}
	}
}
