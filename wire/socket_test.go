package wire

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"time"
)

func socketPair(t *testing.T, threads *threads) (*pacedSocket, net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	s := &pacedSocket{socket: socket{Conn: accepted, current: accepted}, threads: threads}
	t.Cleanup(func() { _ = errors.Join(client.Close(), s.Close()) })
	return s, client
}

func TestASocketIsTheSameWhetherItBlocks(t *testing.T) {
	s, client := socketPair(t, nil)
	got := make([]byte, 2)
	for _, blocks := range []bool{true, false, true} {
		_, _ = client.Write([]byte("hi"))
		_ = s.SetReadDeadline(longAgo)
		if err := s.setBlocking(blocks); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Read(got); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("a read past its deadline gave %v", err)
		}
		_ = s.SetReadDeadline(time.Time{})
		if _, err := io.ReadFull(s, got); err != nil || string(got) != "hi" {
			t.Fatalf("read %q and %v", got, err)
		}
		time.AfterFunc(2*blockTime, func() { _ = s.SetReadDeadline(longAgo) })
		if _, err := s.Read(got); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("an interrupted read gave %v", err)
		}
	}

	// The client never reads.
	much := make([]byte, 1<<20)
	for s.offer(much) > 0 {
	}
	_ = s.SetWriteDeadline(time.Now().Add(2 * blockTime))
	var err error
	for err == nil {
		_, err = s.Write(much)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a stalled write gave %v", err)
	}
}

// TestTLSOutlivesAnInterruptedRead does as the watch over a long statement does.
func TestTLSOutlivesAnInterruptedRead(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // for its certificate
	defer certified.Close()
	s, plain := socketPair(t, nil)
	trusted := x509.NewCertPool()
	trusted.AddCert(certified.Certificate())
	server, client := tls.Server(s, certified.TLS), tls.Client(plain, &tls.Config{RootCAs: trusted, ServerName: "127.0.0.1"})
	greeted := make(chan error, 1)
	go func() { greeted <- client.Handshake() }()
	if err := errors.Join(server.Handshake(), <-greeted); err != nil {
		t.Fatal(err)
	}
	got := make([]byte, 2)
	for _, blocks := range []bool{true, false} {
		if err := errors.Join(s.setBlocking(blocks), s.SetReadDeadline(longAgo)); err != nil {
			t.Fatal(err)
		}
		if _, err := server.Read(got); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("a read past its deadline gave %v", err)
		}
		_ = s.SetReadDeadline(time.Time{})
		_, _ = client.Write([]byte("hi"))
		if _, err := io.ReadFull(server, got); err != nil || string(got) != "hi" {
			t.Fatalf("blocks %v: read %q and %v", blocks, got, err)
		}
	}
}

func TestAThreadFollowsThePace(t *testing.T) {
	var reserved []int
	threads := &threads{reserve: func(n int) { reserved = append(reserved, n) }}
	s, _ := socketPair(t, threads)
	now := time.Unix(0, 0)
	for _, step := range []struct {
		messages int
		interval time.Duration
		blocks   bool
	}{
		{100, quickInterval, false}, {fullPace - 1, 0, false}, {1, 0, true}, {1, time.Second, true}, {fullPace, time.Second, false},
	} {
		for range step.messages {
			now = now.Add(step.interval)
			s.keepPace(now)
		}
		if threads.trim(); s.blocks != step.blocks {
			t.Fatalf("after %+v, blocks is %v", step, s.blocks)
		}
	}
	if !slices.Equal(reserved, []int{1, 0}) {
		t.Errorf("reserved %v threads", reserved)
	}
}
