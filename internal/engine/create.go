package engine

import (
	"context"
	"slices"
	"time"

	"ebb/internal/catalog"
	"ebb/internal/client"
	"ebb/internal/engine/graph"
	"ebb/internal/engine/ledger"
	"ebb/planner"
	"ebb/sql"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

func (s *session) createTable(ctx context.Context, c *planner.Context, tree sql.CreateTable) (*catalog.Relation, error) {
	return s.create(ctx, c, tree.Name, tree.Temporary, tree.IfNotExists, func(c *planner.Context, name sql.Name) (*planner.Definition, error) {
		tree.Name = name
		return c.Define(&tree)
	})
}

func (s *session) createView(ctx context.Context, c *planner.Context, tree sql.CreateView) error {
	if old, err := s.replaced(c, &tree); err != nil {
		return err
	} else if old != nil {
		return s.replaceView(ctx, c, old, &tree)
	}
	_, err := s.create(ctx, c, tree.Name, tree.Temporary, tree.IfNotExists, func(c *planner.Context, name sql.Name) (*planner.Definition, error) {
		tree.Name = name
		return c.Define(&tree)
	})
	return err
}

// create defines a relation under the name that its statement is given, and adds it.
// It returns nil if IF NOT EXISTS has found the name taken.
func (s *session) create(ctx context.Context, c *planner.Context, name sql.Name, temporary, ifNotExists bool,
	define func(*planner.Context, sql.Name) (*planner.Definition, error),
) (*catalog.Relation, error) {
	c, name, err := s.creating(c, name, temporary)
	if err != nil {
		return nil, err
	}
	home, err := c.Catalog.Home(name)
	switch {
	case err != nil:
		return nil, err
	case c.Catalog.Taken(home.ID, name.Name) && ifNotExists:
		s.notify(sqlerr.Inform("relation %q already exists, skipping", name.Name))
		return nil, nil
	case c.Catalog.Taken(home.ID, name.Name):
		return nil, ledger.AlreadyExists(name.Name)
	}
	definition, err := define(c, name)
	if err != nil {
		return nil, err
	}
	r := definition.Relation
	readsTemporary := slices.ContainsFunc(r.DependsOn, func(id catalog.ID) bool { return c.Catalog.IsTemporary(c.Catalog.Get(id)) })
	switch {
	case r.OnCommit != sql.PreserveRows && !home.Temporary:
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	case !readsTemporary || home.Temporary || c.Dialect == sql.Flink:
	case r.Continuous():
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%ss must not use temporary tables or views", r.Kind)
	default:
		s.notify(sqlerr.Inform("view %q will be a temporary view", r.Name))
		return s.create(ctx, c, name, true, ifNotExists, define)
	}
	s.actsOnCommit = s.actsOnCommit || r.OnCommit != sql.PreserveRows
	return r, s.add(ctx, definition)
}

// add creates a relation, and waits for its backfill.
func (s *session) add(ctx context.Context, definition *planner.Definition) error {
	name := definition.Relation.Name
	if r, c := definition.Relation, s.acting.catalog; len(r.DependsOn) > 0 || r.Continuous() {
		if err := s.assumeInputs(c, r.DependsOn, 0, r.Continuous()); err != nil {
			return err
		}
		if err := s.fitToCheckpoint(c, r); err != nil {
			return err
		}
	}
	for _, notice := range definition.Notices {
		s.notify(notice)
	}
	built, err := s.txn.Create(ctx, definition.Relation, s.reportProgress(name))
	s.warnOfRejects(graph.Report{ID: definition.Relation.ID, Name: name, Report: built})
	return err
}

// progressInterval is how often a backfill tells its creator how far it has come.
const progressInterval = 5 * time.Second

func (s *session) reportProgress(view string) func(rows int64) {
	last := time.Now()
	return func(rows int64) {
		if time.Since(last) >= progressInterval {
			last = time.Now()
			s.notify(sqlerr.Inform("backfilling %q: %s read", view, countRows(rows)))
		}
	}
}

func (s *session) bindTableAs(c *planner.Context, tree *sql.CreateTableAs) (bound, error) {
	const tag = "CREATE TABLE AS"
	if c.Dialect == sql.Flink {
		return bound{}, sqlerr.Unsupported("%s in the Flink dialect", tag).WithHint("CREATE MATERIALIZED VIEW keeps a query's result up to date.")
	}
	query, err := c.Query(tree.Query)
	if err != nil {
		return bound{}, err
	}
	table, columns := tree.Table, query.Plan.Root().Columns
	if len(tree.Columns) > len(columns) {
		return bound{}, sqlerr.New(sqlerr.SyntaxError, "too many column names were specified")
	}
	for i, column := range columns {
		if i < len(tree.Columns) {
			column.Name = tree.Columns[i]
		}
		table.Columns = append(table.Columns, sql.ColumnDef{Name: sql.Ident{Name: column.Name}, Type: column.Type})
	}
	return bound{writes: tag, run: func(ctx context.Context, params []types.Value) (*client.Result, error) {
		r, err := s.createTable(ctx, c, table)
		if r == nil || err != nil || tree.NoData {
			return done(tag), err
		}
		source, err := newRunnable(query.Plan)
		if err != nil {
			return nil, err
		}
		return s.insert(ctx, insertion{target: r, source: source}, params, "SELECT")
	}}, nil
}
