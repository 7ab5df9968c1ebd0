package console

import (
	"net/http"
	"sync"

	"ebb/internal/client/password"
	"ebb/sql/sqlerr"
)

type guesses struct {
	password.Guesses
	// hashing keeps the checking of passwords to one core.
	hashing sync.Mutex
}

func (s *Server) checkPassword(r *http.Request, db Database, user, given string) error {
	const maxUserName = 256
	user = string(sqlerr.Clip([]byte(user), maxUserName))
	return s.guesses.Check(r.Context(), r.RemoteAddr, user, func() error {
		s.guesses.hashing.Lock()
		defer s.guesses.hashing.Unlock()
		err := db.CheckPassword(user, given)
		if err != nil {
			s.config.Log.Warn("login failed", "user", user, "client", r.RemoteAddr)
		}
		return err
	})
}

// The sessions that requests may have open at once.
const (
	maxRunning        = 128
	maxRunningPerUser = 32
)

// running counts open sessions.
type running struct {
	mu     sync.Mutex
	all    int
	byUser map[string]int
}

func (r *running) enter(user string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.all >= maxRunning || r.byUser[user] >= maxRunningPerUser {
		return sqlerr.New(sqlerr.TooManyConnections, "too many queries are running over HTTP: at most %d, and %d of one user", maxRunning, maxRunningPerUser)
	}
	if r.byUser == nil {
		r.byUser = map[string]int{}
	}
	r.all++
	r.byUser[user]++
	return nil
}

func (r *running) leave(user string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all--
	if r.byUser[user]--; r.byUser[user] == 0 {
		delete(r.byUser, user)
	}
}
