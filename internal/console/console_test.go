package console

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"ebb/internal/client/password"
)

type stoppable struct {
	Database
	done chan struct{}
}

func (s stoppable) Done() <-chan struct{} { return s.done }

func TestHealthOverTLS(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer certified.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := Start(listener, Config{TLS: certified.TLS, Log: slog.New(slog.DiscardHandler)})
	defer s.Close()
	expect := func(scheme string, want int) {
		t.Helper()
		response, err := certified.Client().Get(scheme + "://" + listener.Addr().String() + "/healthz")
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("got %s, want %d", response.Status, want)
		}
	}
	expect("https", http.StatusServiceUnavailable)
	db := stoppable{done: make(chan struct{})}
	s.Attach(db)
	expect("https", http.StatusOK)
	expect("http", http.StatusBadRequest)
	close(db.done)
	expect("https", http.StatusServiceUnavailable)
}

// openSesame gives every user the password "sesame".
type openSesame struct{ Database }

func (openSesame) CheckPassword(user, given string) error {
	if given != "sesame" {
		return password.Wrong(user)
	}
	return nil
}

func TestGuessesAreLimited(t *testing.T) {
	s, now := &Server{config: Config{Log: slog.New(slog.DiscardHandler)}}, time.Now()
	s.guesses.Clock = func() time.Time { return now }
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()
	try := func(user, given string) error {
		return s.checkPassword(httptest.NewRequestWithContext(gone, http.MethodGet, "/metrics", nil), openSesame{}, user, given)
	}
	for range 20 {
		if err := try("ann", "guess"); statusOf(err) != http.StatusUnauthorized {
			t.Fatalf("a wrong password got %v", err)
		}
	}
	if err := try("ann", "sesame"); err == nil || statusOf(err) != http.StatusTooManyRequests {
		t.Errorf("the next guess got %v", err)
	}
	if err := try("bob", "sesame"); err != nil {
		t.Errorf("another user got %v", err)
	}
}

func TestOneUserEndsOnlyItsOwnLogins(t *testing.T) {
	var all logins
	add := func(user string, number int) *login {
		l := newLogin(user, "", secretOf(user, strconv.Itoa(number)))
		all.add(l)
		return l
	}
	other, first := add("other", 0), add("ann", 0)
	for i := range maxLoginsPerUser {
		add("ann", 1+i)
	}
	if first.life.Err() == nil || all.find(first.secret) != nil || all.find(other.secret) != other || len(all.list) != 1+maxLoginsPerUser {
		t.Errorf("%d logins are left; the oldest has ended: %v", len(all.list), first.life.Err())
	}
}
