package engine

import (
	"maps"
	"strconv"
	"time"

	"ebb/internal/catalog"
	"ebb/internal/client"
	"ebb/internal/client/password"
	"ebb/sql/sqlerr"
)

// Verifier implements client.Server.
func (e *Engine) Verifier(user string) (string, bool) {
	r := e.Graph.Ledger().Catalog.RoleNamed(user)
	if r == nil || r.Verifier == "" || r.ValidUntil != nil && *r.ValidUntil < e.Now() {
		return "", false
	}
	return r.Verifier, true
}

// CheckPassword fails unless a user has this password. It takes as long for one
// who does not exist. Open still decides whether the user may log in.
func (e *Engine) CheckPassword(user, given string) error {
	if verifier, _ := e.Verifier(user); !password.Matches(password.Credentials(user, verifier), given) {
		return password.Wrong(user)
	}
	return nil
}

// Open implements client.Server.
func (e *Engine) Open(login client.Login) (client.Session, error) {
	c := e.Graph.Ledger().Catalog
	user := c.RoleNamed(login.User)
	switch {
	case user == nil || !user.Login:
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, "role %q is not permitted to log in", login.User)
	case login.Database != DatabaseName:
		return nil, catalog.NoDatabase(login.Database)
	case !c.May(user.ID, catalog.DatabaseObject, catalog.Connect):
		return nil, c.Denied(catalog.DatabaseObject).WithDetail("User does not have CONNECT privilege.")
	}
	defaults := map[string]string{"max_connections": strconv.Itoa(login.MaxConnections)}
	maps.Copy(defaults, user.Settings)
	s, err := e.open(login, user.ID, defaults)
	if err == nil {
		err = e.roster.add(s, user)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// open starts a session that no other can see, whose settings start from defaults.
func (e *Engine) open(login client.Login, user catalog.RoleID, defaults map[string]string) (*session, error) {
	s := &session{db: e.Database, roster: &e.roster, login: login, user: user, status: client.Idle}
	s.activity.opened, s.settings.checkRole = time.Now().UnixMicro(), s.checkRole
	return s, s.settings.start(login, defaults)
}
