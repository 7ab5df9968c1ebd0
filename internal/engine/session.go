package engine

import (
	"context"
	"slices"
	"sync"

	"ebb/internal/catalog"
	"ebb/internal/client"
	"ebb/internal/engine/database"
	"ebb/internal/engine/ledger"
	"ebb/internal/pgcatalog"
	"ebb/sql"
	"ebb/sql/dialect"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// session implements client.Session.
type session struct {
	db       *database.Database
	login    client.Login
	settings settings
	// user is who has logged in.
	user     catalog.RoleID
	acting   acting
	roster   *roster
	activity activity

	// status is Idle during an implicit transaction too.
	status client.Status
	txn    *database.Txn // nil between transactions, and in a failed one
	ended  *database.Txn
	// began is the transaction's now().
	began      int64
	savepoints []savepoint
	// pinned is set once a REPEATABLE READ transaction has begun to read.
	pinned   *pinned
	cursors  map[string]*cursor
	declared int
	prepared map[string]*statement
	shapes   shapes
	parsed   parsed
	// changing guards drawn and settings while a statement's functions run on several workers.
	changing sync.Mutex
	drawn    drawn
	// temporarySchema is 0 until the session first needs one, and actsOnCommit says
	// that a table there may have an ON COMMIT clause.
	temporarySchema catalog.ID
	actsOnCommit    bool
	searching       searching
	// described is what describe returned last.
	described *pgcatalog.View
	// clears lists the transaction's CLEAR STATE statements.
	clears []*ledger.Clear
}

func (s *session) Parse(text string) ([]client.Statement, error) {
	if statement := s.reuse(text); statement != nil {
		return []client.Statement{statement}, nil
	}
	return s.parse(s.settings.dialect(), text)
}

func (s *session) parse(d sql.Dialect, text string) ([]client.Statement, error) {
	trees, err := s.parsed.treesOf(d, dialect.Named(s.settings.initial[dialect.Setting]), text)
	statements := make([]client.Statement, len(trees))
	shown := showable(text, err != nil || slices.ContainsFunc(trees, func(tree dialect.Statement) bool { return mayHoldSecret(tree.Tree) }))
	s.activity.show(shown)
	for i, tree := range trees {
		statements[i] = &statement{session: s, tree: tree.Tree, dialect: tree.Dialect, shown: shown}
	}
	return statements, err
}

func (s *session) Status() client.Status { return s.status }

func (s *session) Style() types.Style {
	now := s.began
	if s.txn == nil {
		now = s.db.Now()
	}
	return types.Style{Zone: s.settings.zone, Now: now, Names: s.describe()}
}

// begin starts an implicit transaction, unless one is open.
func (s *session) begin() {
	if s.txn == nil {
		s.txn, s.began = s.db.BeginAfter(s.ended), s.db.Now()
	}
}

func (s *session) Sync(ctx context.Context) error {
	if s.status != client.Idle {
		return nil
	}
	return s.commit(ctx)
}

func (s *session) StartSync(ready func()) bool {
	return s.status == client.Idle && s.txn != nil && len(s.cursors) == 0 && !s.actsOnCommit && s.txn.StartCommit(ready)
}

func (s *session) Fail() {
	if len(s.savepoints) == 0 {
		s.rollback()
	} else {
		_ = s.backToSavepoint() // if it fails, ROLLBACK TO finds none
	}
	if s.status == client.InTransaction {
		s.status = client.Failed
	}
}

func (s *session) Close() {
	defer s.roster.remove(s)
	s.Wake()
	s.closeCursors(nil)
	s.rollback()
	if s.temporarySchema != 0 {
		s.db.ReleaseTemporarySchema(s.temporarySchema)
	}
}

func (s *session) commit(ctx context.Context) error {
	if s.txn == nil {
		return nil
	}
	err := s.holdCursors(ctx)
	if err == nil {
		err = s.actOnCommit()
	}
	if err != nil {
		s.rollback()
		return err
	}
	s.closeCursors(func(c *cursor) bool { return !c.hold })
	reports, err := s.txn.Commit()
	s.endTransaction(err == nil)
	s.warnOfClears()
	for _, report := range reports {
		s.warnOfRejects(report)
	}
	return err
}

func (s *session) rollback() {
	if s.txn != nil {
		s.closeCursors(func(c *cursor) bool { return !c.held })
		s.txn.Rollback()
		s.clears = nil
	}
	s.endTransaction(false)
}

func (s *session) endTransaction(committed bool) {
	s.closeCursors(func(c *cursor) bool {
		c.held = c.held || committed
		return !c.held
	})
	s.ended, s.txn, s.savepoints = s.txn, nil, nil
	s.unpin()
	s.settings.endTransaction(committed)
}

func (s *session) notify(notice sqlerr.Notice) {
	if s.settings.shows(notice.Severity) {
		s.login.Peer.Notice(notice)
	}
}

func (s *session) warn(code sqlerr.Code, message string) {
	s.notify(sqlerr.Notice{Severity: sqlerr.SeverityWarning, Error: sqlerr.New(code, "%s", message)})
}

// beginBlock runs BEGIN, which takes over the implicit transaction.
func (s *session) beginBlock(tree *sql.Begin) (*client.Result, error) {
	if s.status == client.InTransaction {
		s.warn(sqlerr.ActiveTransaction, "there is already a transaction in progress")
	}
	if err := s.settings.setModes(tree.Modes, false); err != nil {
		return nil, err
	}
	if s.status = client.InTransaction; tree.Start {
		return done("START TRANSACTION"), nil
	}
	return done("BEGIN"), nil
}

// endBlock runs COMMIT or ROLLBACK.
func (s *session) endBlock(ctx context.Context, commit bool) (*client.Result, error) {
	if s.status == client.Idle {
		s.warn(sqlerr.NoActiveTransaction, "there is no transaction in progress")
	}
	failed := s.status == client.Failed
	if s.status = client.Idle; commit && !failed {
		return done("COMMIT"), s.commit(ctx)
	}
	s.rollback()
	return done("ROLLBACK"), nil
}

func done(command string) *client.Result { return &client.Result{Command: command} }

func readOnlyError(what string) error {
	return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute %s in a read-only transaction", what)
}
