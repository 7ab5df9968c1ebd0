package wire

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
)

func TestLoginRefusals(t *testing.T) {
	s := startServer(t, Config{})
	attempt := func(user, database, secret, want string) (saltAndRounds string) {
		c := s.dial().send(startup(user, database))
		_, saltAndRounds, _ = strings.Cut(c.prove(secret), ",")
		c.expect(want)
		return saltAndRounds
	}
	known := attempt("ebb", "ebb", "wrong", "FATAL 28P01, closed")
	unknown := attempt("nobody", "ebb", secret, "FATAL 28P01, closed")
	if again := attempt("nobody", "ebb", "wrong", "FATAL 28P01, closed"); again != unknown || len(unknown) != len(known) {
		t.Errorf("an unknown user gets %s and then %s, a known one %s", unknown, again, known)
	}
	attempt("ebb", "other", secret, "AuthenticationSASLFinal, AuthenticationOk, FATAL 3D000, closed")

	s.dial().send(startup("", "ebb")).expect("FATAL 28000, closed")
	s.dial().sendBytes("GET / HTTP/1.1\r\n").expect("FATAL 08P01, closed")
	s.dial().sendBytes("\x00\x00\x00\x08\x00\x02\x00\x00").expect("FATAL 0A000, closed")
	s.dial().send(startup("ebb", "ebb")).query("count 1").expect("AuthenticationSASL, FATAL 08P01, closed")
	s.dial().send(startup("ebb", "ebb")).sendBytes("p\x00\x10\x00\x00").expect("AuthenticationSASL, FATAL 08P01, closed")
}

func TestNegotiation(t *testing.T) {
	c := startServer(t, Config{}).dial()
	expectBytes := func(want string) {
		t.Helper()
		got := make([]byte, len(want))
		if _, err := io.ReadFull(c, got); string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
	c.send(&pgproto3.GSSEncRequest{})
	expectBytes("N")
	c.send(&pgproto3.SSLRequest{})
	expectBytes("N")
	future := startup("ebb", "ebb")
	future.ProtocolVersion += 9999
	future.Parameters["_pq_.x"] = "1"
	c.send(future)
	expectBytes("v\x00\x00\x00\x13\x00\x03\x00\x00\x00\x00\x00\x01_pq_.x\x00")
	c.prove(secret)
	c.expect(welcome)
}

func TestLoginTimeout(t *testing.T) {
	startServer(t, Config{LoginTimeout: time.Millisecond}).dial().expect("closed")
}

func TestConnectionLimit(t *testing.T) {
	s := startServer(t, Config{MaxConnections: 1})
	first := s.connect()
	second := s.dial().send(startup("ebb", "ebb"))
	second.prove(secret)
	second.expect("AuthenticationSASLFinal, FATAL 53300, closed")
	first.send(&pgproto3.Terminate{}).expect("closed")
	s.connect()
}

func TestAGuesserGainsNothingByConnections(t *testing.T) {
	s, now := startServer(t, Config{}), time.Now()
	s.mu.Lock()
	s.guesses.Clock = func() time.Time { return now }
	s.mu.Unlock()
	const guessers = 21
	answers := make(chan string, guessers)
	for range guessers {
		guesser := s.dial().send(startup("ebb", "ebb"))
		guesser.prove("wrong")
		go func() {
			answer, _ := io.ReadAll(guesser)
			answers <- string(answer)
		}()
	}
	for range guessers {
		if strings.Contains(<-answers, "53300") { // which only the last of them gets
			break
		}
	}
	late := s.dial().send(startup("ebb", "ebb"))
	late.prove(secret)
	late.expect("FATAL 53300, closed")
}
