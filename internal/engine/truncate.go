package engine

import (
	"context"

	"ebb/internal/catalog"
	"ebb/internal/engine/ledger"
	"ebb/planner"
	"ebb/sql"
)

// bindTruncate binds a DELETE of every row, so that views and feeds see each go.
func (s *session) bindTruncate(c *planner.Context, tree *sql.Truncate) (bound, error) {
	var deletes []*planner.Modify
	for _, name := range tree.Tables {
		m, err := c.Truncate(name)
		if err == nil && tree.RestartIdentity && hasSequence(m.Target) {
			err = c.Checker.Require(c.Catalog, catalog.RelationObject(m.Target.ID), catalog.Ownership)
		}
		if err != nil {
			return bound{}, err
		}
		deletes = append(deletes, m)
	}
	return change("TRUNCATE TABLE", func(ctx context.Context) error {
		for _, m := range deletes {
			if err := s.exclude(ctx, m.Target); err != nil {
				return err
			}
			s.txn.Statement++
			err := s.deleteAll(ctx, m)
			if err == nil && tree.RestartIdentity && hasSequence(m.Target) {
				err = s.restartIdentity(m.Target.ID)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}), nil
}

func (s *session) deleteAll(ctx context.Context, m *planner.Modify) error {
	source, err := newRunnable(m.Source)
	if err != nil {
		return err
	}
	w, err := s.newWriter(ctx, m.Target, nil, nil)
	if err != nil {
		return err
	}
	return w.modify(m, source)
}

// restartIdentity gives a table new sequences, so that a ROLLBACK finds the old as they were.
func (s *session) restartIdentity(table catalog.ID) error {
	c, err := s.catalog()
	if err != nil {
		return err
	}
	if c.Get(table) == nil {
		return ledger.Dropped()
	}
	r := c.Get(table).Next()
	for i, column := range r.Columns {
		if column.Sequence != nil {
			r.Columns[i].Sequence = new(*column.Sequence)
			r.Columns[i].Sequence.ID = 0
		}
	}
	return s.txn.Do(ledger.Op{Alter: r})
}
