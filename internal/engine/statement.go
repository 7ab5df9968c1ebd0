package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"ebb/internal/catalog"
	"ebb/internal/client"
	"ebb/internal/engine/graph"
	"ebb/planner"
	"ebb/sql"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// statement implements client.Statement. It keeps its plan for as long as what
// that was made from stays the same.
type statement struct {
	session *session
	tree    sql.Statement
	dialect sql.Dialect
	// shown is its text as other sessions see it.
	shown string

	params  []types.Type
	bound   bound
	catalog *catalog.Catalog
	zone    *time.Location
	checker *catalog.Checker
}

// bound is a statement that is ready to run.
type bound struct {
	// columns is nil if it returns no rows.
	columns []types.Column
	// writes names it, if a read-only transaction must refuse it.
	writes string
	// byKey says that it only looks rows up.
	byKey bool
	run   func(ctx context.Context, params []types.Value) (*client.Result, error)
}

func (st *statement) Prepare(known []types.Type) ([]types.Type, []types.Column, error) {
	st.params = slices.Clone(known)
	err := st.bind()
	return st.params, st.bound.columns, err
}

func (st *statement) bind() error {
	s := st.session
	switch tree := st.tree.(type) {
	case *sql.Commit, *sql.Rollback:
		_, commit := st.tree.(*sql.Commit)
		st.bound = utility(func(ctx context.Context) (*client.Result, error) { return s.endBlock(ctx, commit) })
		return nil
	case *sql.Savepoint:
		if s.status != client.Failed || tree.Action == sql.RollbackToSavepoint {
			st.bound = utility(func(context.Context) (*client.Result, error) { return s.savepoint(tree) })
			return nil
		}
	case *sql.Fetch, *sql.Execute:
		st.catalog = nil // What they name can change while the catalog does not.
	}
	if s.status == client.Failed {
		return sqlerr.New(sqlerr.InFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	s.begin()
	latest, err := s.catalog()
	if err != nil || latest == st.catalog && s.settings.zone == st.zone {
		return err
	}
	c := s.planning(latest)
	c.Params, c.Dialect = st.params, st.dialect
	if c.Checker, err = s.newChecker(latest, st.tree); err != nil {
		return err
	}
	s.acting = acting{c.Checker.Role, latest}
	next, err := s.bind(c, st.tree)
	if err != nil {
		return err
	}
	if st.bound.columns != nil && !slices.Equal(types.Of(next.columns), types.Of(st.bound.columns)) {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")
	}
	st.bound, st.params, st.catalog, st.zone, st.checker = next, c.Params, latest, s.settings.zone, c.Checker
	return nil
}

func (st *statement) Execute(ctx context.Context, params []types.Value) (*client.Result, error) {
	s := st.session
	s.activity.show(st.shown)
	if err := st.bind(); err != nil {
		return nil, err
	}
	if st.bound.writes != "" {
		if err := s.settings.checkWrite(st.bound.writes); err != nil {
			return nil, err
		}
	}
	if s.txn != nil {
		s.txn.Statement++
	}
	if st.checker != nil {
		s.acting, s.txn.Role = acting{st.checker.Role, st.catalog}, st.checker.Role
	}
	ctx, stop := s.settings.limitTime(ctx)
	defer stop()
	result, err := st.bound.run(ctx, params)
	if _, outdated := errors.AsType[outdatedPlan](err); (outdated || errors.Is(err, graph.ErrReplaced)) && st.canReplan() {
		return st.Execute(ctx, params)
	}
	return result, st.withoutRowDetail(err)
}

// outdatedPlan is the error of a statement whose target has been altered since it was planned.
type outdatedPlan struct{ error }

func (e outdatedPlan) Unwrap() error { return e.error }

// canReplan reports whether a statement that has failed to open its relations has done
// nothing else yet, and would now be planned on another catalog.
func (st *statement) canReplan() bool {
	switch st.tree.(type) {
	case *sql.Query, *sql.Insert, *sql.Update, *sql.Delete, *sql.CopyTo, *sql.Subscribe, *sql.Declare:
		latest, err := st.session.catalog()
		return err == nil && latest != st.catalog
	}
	return false
}

func (s *session) planning(c *catalog.Catalog) *planner.Context {
	return &planner.Context{Catalog: c, Zone: s.settings.zone, StateTTL: s.settings.defaultTTL()}
}

// utility binds a statement that has no plan and returns no rows.
func utility(run func(context.Context) (*client.Result, error)) bound {
	return bound{run: func(ctx context.Context, _ []types.Value) (*client.Result, error) { return run(ctx) }}
}

// command binds a statement whose result is only its tag.
func command(tag string, run func(context.Context) error) bound {
	return utility(func(ctx context.Context) (*client.Result, error) { return done(tag), run(ctx) })
}

// change is command for a statement that changes the database.
func change(tag string, run func(context.Context) error) bound {
	b := command(tag, run)
	b.writes = tag
	return b
}

func (s *session) bind(c *planner.Context, tree sql.Statement) (bound, error) {
	if err := s.authorize(c, tree); err != nil {
		return bound{}, err
	}
	switch tree := tree.(type) {
	case *sql.Query:
		return s.bindQuery(c, tree)
	case *sql.Insert:
		return s.bindInsert(c, tree)
	case *sql.Job:
		return s.bindJob(c, tree)
	case *sql.Update, *sql.Delete:
		return s.bindModify(c, tree)
	case *sql.CopyFrom:
		return s.bindCopyFrom(c, tree)
	case *sql.CopyTo:
		return s.bindCopyTo(c, tree)
	case *sql.Subscribe:
		return s.bindSubscribe(c, tree, true)
	case *sql.Explain:
		return s.bindExplain(c, tree)
	case *sql.Declare:
		return s.bindDeclare(c, tree)
	case *sql.Fetch:
		return s.bindFetch(tree), nil
	case *sql.Close:
		return s.bindClose(tree.Cursor), nil
	case *sql.Prepare:
		return command("PREPARE", func(context.Context) error { return s.prepare(tree, c.Dialect) }), nil
	case *sql.Execute:
		return s.bindExecute(c, tree)
	case *sql.CreateTableAs:
		return s.bindTableAs(c, tree)
	case *sql.Truncate:
		return s.bindTruncate(c, tree)
	case *sql.Begin:
		return utility(func(context.Context) (*client.Result, error) { return s.beginBlock(tree) }), nil
	}
	if b, ok := s.bindDefinition(c, tree); ok {
		return b, nil
	}
	if b, ok := s.bindAccess(c, tree); ok {
		return b, nil
	}
	if b, ok := s.bindSetting(tree); ok {
		return b, nil
	}
	return s.bindMaintenance(c, tree)
}

func (s *session) bindExplain(c *planner.Context, tree *sql.Explain) (bound, error) {
	lines, err := c.Explain(tree)
	columns := []types.Column{{Name: "QUERY PLAN", Type: types.Text}}
	return bound{columns: columns, run: func(context.Context, []types.Value) (*client.Result, error) {
		rows := make([][]string, len(lines))
		for i, line := range lines {
			rows[i] = []string{line}
		}
		return textResult("EXPLAIN", columns, rows), nil
	}}, err
}

func (s *session) bindQuery(c *planner.Context, tree *sql.Query) (bound, error) {
	query, err := c.Query(tree)
	if err != nil {
		return bound{}, err
	}
	columns := append([]types.Column{}, query.Plan.Root().Columns...)
	for i, origin := range query.Origins {
		columns[i].Origin = origin
	}
	q, err := newRunnable(query.Plan)
	return bound{columns: columns, byKey: q.brief, run: func(ctx context.Context, params []types.Value) (*client.Result, error) {
		if q.brief {
			r, err := q.open(s, s.env(ctx, params))
			if err != nil {
				return nil, err
			}
			return &client.Result{Command: "SELECT", Counted: true, Columns: columns, Rows: &briefRows{reading: r}}, nil
		}
		rows := newPulledRows(s.settings.timeout)
		r, err := q.open(s, s.env(rows.ctx, params))
		if err != nil {
			rows.Close()
			return nil, err
		}
		rows.start(r.run, r.close)
		return &client.Result{Command: "SELECT", Counted: true, Columns: columns, Rows: rows}, nil
	}}, err
}
