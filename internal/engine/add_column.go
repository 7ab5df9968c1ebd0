package engine

import (
	"context"

	"ebb/internal/batch"
	"ebb/internal/catalog"
	"ebb/internal/engine/database"
	"ebb/internal/engine/graph"
	"ebb/internal/engine/ledger"
	"ebb/internal/expr"
	"ebb/planner"
	"ebb/sql"
	"ebb/sql/sqlerr"
	"ebb/sql/syntax"
	"ebb/sql/types"
)

// addColumns rewrites no row: whoever reads an older one fills in what it lacks.
func (s *session) addColumns(ctx context.Context, c *planner.Context, tree *sql.AddColumns) error {
	r, err := s.findIf(tree.IfExists, c.Catalog, tree.Name, tree.Kind)
	if r == nil {
		return err
	}
	if r.Continuous() || r.IsOutput() {
		return sqlerr.Unsupported("adding a column to %q, which a job fills,", r.Name)
	}
	next := r.Next()
	for _, added := range tree.Columns {
		if added.IfNotExists && next.Place(added.Name.Name) >= 0 {
			s.notify(sqlerr.Inform("column %q of relation %q already exists, skipping", added.Name.Name, r.Name))
			continue
		}
		column, err := c.AddColumn(next, added.ColumnDef, func(e *expr.Expr) (types.Value, error) { return expr.Evaluate(e, s.env(ctx, nil)) })
		if err == nil && column.NotNull && column.Missing.Null {
			s.txn.RequireUnwritten(r)
			err = s.refuseRows(ctx, c, r, database.HasNulls(r, column.Name))
		}
		if err != nil {
			return err
		}
	}
	if len(next.Columns) == len(r.Columns) {
		return nil
	}
	return s.txn.Do(ledger.Op{Alter: next})
}

// refuseRows returns refusal if a relation has any rows.
func (s *session) refuseRows(ctx context.Context, c *planner.Context, target *catalog.Relation, refusal error) error {
	query, err := c.Query(syntax.SelectFrom(c.Catalog.FullName(target), nil))
	if err != nil {
		return err
	}
	r, err := s.read(query.Plan, s.env(ctx, nil))
	if err != nil {
		return err
	}
	defer r.close()
	return r.each(ctx, func(rows *batch.Batch) error {
		if rows.Len > 0 {
			return refusal
		}
		return nil
	})
}

// checkAddedColumns fails if the statement is about to overwrite values that it cannot
// see, in a column that was added after it had been planned.
func (w *writer) checkAddedColumns(v graph.View, keys *batch.Batch) error {
	latest := v.Ledger().Catalog.Get(w.target.ID)
	if latest == nil || len(latest.Columns) <= len(w.target.Columns) {
		return nil
	}
	flow, err := v.Flow(latest.ID)
	if err != nil {
		return err
	}
	rows, _, err := flow.Lookup(keys, w.now, false)
	if err != nil {
		return err
	}
	var added []int
	for c := len(w.target.Visible()); c < len(latest.Visible()); c++ {
		added = append(added, c)
	}
	rewritten := latest.Layout().Fit(w.target.Layout().Fit(rows))
	for row := range rows.Len {
		if !sameValues(rows, rewritten, row, added) {
			return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access, as %q has gained a column", latest.Name)
		}
	}
	return nil
}
