package database

import (
	"context"
	"errors"
	"time"

	"ebb/exec"
	"ebb/internal/crew"
	"ebb/internal/engine/graph"
	"ebb/internal/engine/ledger"
	"ebb/internal/journal"
	"ebb/sql/sqlerr"
)

// request is a commit on its way. Its group's leader fills in its number, time and ledger.
type request struct {
	graph.Commit
	// advance, if set, moves the frozen clock.
	advance func(now int64) (int64, error)
	guard   columnGuard
	// small says that it holds just a few rows.
	small bool
	// ready is called once the rest is known.
	ready func()
	// logged says that the record is in the journal, or may be.
	logged  bool
	reports []graph.Report
	err     error
}

func (r *request) fail(err error) {
	r.err = err
	r.ready()
}

// submit returns once the commit is durable and visible, or has failed. It cannot
// be cancelled, since its outcome would then be unknown.
func (db *Database) submit(r *request) ([]graph.Report, error) {
	if r.Record == nil {
		r.Record = &journal.Record{}
	}
	if r.Record.Command, r.err = ledger.EncodeOps(r.Ops); r.err == nil {
		done := make(chan struct{})
		r.ready = func() { close(done) }
		db.enqueue(r)
		<-done
	}
	return r.reports, r.err
}

// log makes the commits that follow l durable, and returns them. It answers the
// requests that fail.
func (db *Database) log(l *ledger.Ledger, waiting []*request) (group []*request) {
	var records []*journal.Record
	for _, r := range waiting {
		if err := exec.Guard(func() error { return db.number(l, r) }); err != nil {
			r.fail(err)
			continue
		}
		l, group, records = r.Ledger, append(group, r), append(records, r.Record)
	}
	if len(group) == 0 {
		return nil
	}
	var err error
	// A connection that leads would outlive a panic, and leave the queue led for ever.
	if panicked := exec.Guard(func() error {
		err = db.appendDurably(records)
		return nil
	}); panicked != nil {
		err = errors.Join(journal.ErrInDoubt, panicked)
	}
	inDoubt := errors.Is(err, journal.ErrInDoubt)
	if inDoubt {
		db.end(err)
	}
	for _, r := range group {
		if r.logged = err == nil || inDoubt; inDoubt {
			r.fail(stopped(err).WithDetail("Whether this transaction has committed will show after a restart."))
		} else if err != nil {
			r.fail(err)
		}
	}
	if err != nil {
		return nil
	}
	db.written.keepOnly(l.Catalog)
	return group
}

func (db *Database) number(l *ledger.Ledger, r *request) (err error) {
	if cause := context.Cause(db.life); cause != nil && !errors.Is(cause, errClosed) {
		return stopped(cause)
	}
	r.Record.Number, r.Record.Time = l.Commit+1, l.Time
	if r.advance != nil {
		if r.Record.Time, err = r.advance(l.Time); err != nil {
			return err
		}
	} else if !db.Frozen() {
		r.Record.Time = db.Now()
	}
	if err := r.guard.check(l, &db.written); err != nil {
		return err
	}
	if r.Ledger, err = l.Next(r.Record, r.Ops); err != nil {
		return err
	}
	db.written.note(r.Record)
	return nil
}

func stopped(cause error) *sqlerr.Error {
	return sqlerr.New(sqlerr.IOError, "the server is stopping: %v", cause)
}

func (db *Database) apply(r *request) {
	var err error
	started := time.Now()
	crew.Do(func() { r.reports, err = db.Graph.Apply(r.Commit) })
	if err != nil {
		db.end(err)
		r.err = stopped(err).WithDetail("This transaction has committed, and will show after a restart.")
	}
	db.noteCommit(r.Record, time.Since(started))
}
