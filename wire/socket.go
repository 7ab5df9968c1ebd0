package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// blockTime is the longest that one read or write of a blocking socket takes.
const blockTime = 10 * time.Millisecond

// socket is a connection that can leave Go's poller, to block its thread instead, and
// come back. Deadlines work either way, but are noticed only after up to blockTime.
type socket struct {
	// Conn is as it was accepted, and may have been closed in favour of a copy.
	net.Conn
	// writing is held by whoever is writing, or is yet to write a deferred answer.
	writing sync.Mutex
	// mu guards the rest against those who set deadlines. Only the reader changes current.
	mu                          sync.Mutex
	current                     descriptor
	blocks                      bool
	readDeadline, writeDeadline atomic.Pointer[time.Time]
}

type descriptor interface {
	io.ReadWriteCloser
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

// setBlocking must not be called beside a read. After an error all is as it was.
func (s *socket) setBlocking(blocks bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	// Closing a descriptor is the only way to take it from the poller, so this makes a copy.
	var copied int
	err := s.control(func(fd int) (err error) {
		if copied, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err != nil {
			return err
		}
		limit := unix.NsecToTimeval(int64(blockTime))
		err = errors.Join(unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &limit), unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &limit))
		if err == nil {
			err = unix.SetNonblock(fd, !blocks)
		}
		if err != nil {
			_ = unix.Close(copied)
		}
		return err
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.current.Close() // the copy keeps the connection open
	s.current, s.blocks = os.NewFile(uintptr(copied), "socket"), blocks
	if at := s.readDeadline.Load(); at != nil && !blocks {
		_ = s.current.SetReadDeadline(*at)
	}
	if at := s.writeDeadline.Load(); at != nil && !blocks {
		_ = s.current.SetWriteDeadline(*at)
	}
	return nil
}

func (s *socket) control(use func(fd int) error) (err error) {
	conn, ok := s.current.(syscall.Conn)
	if !ok {
		return errors.ErrUnsupported
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = use(int(fd)) }); closed != nil {
		return closed
	}
	return err
}

// errQuiet says that a blocking socket has been given nothing for blockTime.
var errQuiet error = unix.EAGAIN

// readOnce is Read that may fail with errQuiet.
func (s *socket) readOnce(into []byte) (int, error) {
	if s.blocks && hasPassed(s.readDeadline.Load()) {
		return 0, os.ErrDeadlineExceeded
	}
	n, err := s.current.Read(into)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// As a file wraps it, it is no net.Error, and TLS would take it for the end of the connection.
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

func (s *socket) Read(into []byte) (int, error) {
	for {
		if n, err := s.readOnce(into); !s.blocks || !errors.Is(err, errQuiet) {
			return n, err
		}
	}
}

func (s *socket) Write(data []byte) (written int, _ error) {
	for !s.blocks || !hasPassed(s.writeDeadline.Load()) {
		n, err := s.current.Write(data[written:])
		if written += n; !s.blocks || !errors.Is(err, errQuiet) {
			return written, err
		}
	}
	return written, os.ErrDeadlineExceeded
}

// offer writes what can be written without waiting, and returns its length.
func (s *socket) offer(data []byte) (written int) {
	_ = s.control(func(fd int) (err error) { // a write of the rest reports any failure
		written, err = unix.SendmsgN(fd, data, nil, nil, unix.MSG_DONTWAIT)
		return err
	})
	return written
}

func hasPassed(deadline *time.Time) bool {
	return deadline != nil && !deadline.IsZero() && time.Until(*deadline) <= 0
}

func (s *socket) Close() error { return s.current.Close() }

func (s *socket) SetDeadline(at time.Time) error {
	return errors.Join(s.SetReadDeadline(at), s.SetWriteDeadline(at))
}

func (s *socket) SetReadDeadline(at time.Time) error {
	return s.setDeadline(&s.readDeadline, at, descriptor.SetReadDeadline)
}

func (s *socket) SetWriteDeadline(at time.Time) error {
	return s.setDeadline(&s.writeDeadline, at, descriptor.SetWriteDeadline)
}

func (s *socket) setDeadline(kept *atomic.Pointer[time.Time], at time.Time, set func(descriptor, time.Time) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept.Store(&at); s.blocks {
		return nil
	}
	return set(s.current, at)
}
