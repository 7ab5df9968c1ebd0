package database

import (
	"maps"
	"slices"

	"ebb/internal/catalog"
	"ebb/internal/engine/ledger"
	"ebb/internal/journal"
	"ebb/sql/sqlerr"
)

// columnGuard keeps NULL out of a NOT NULL column that is added beside writers. It is the
// part of a transaction that its COMMIT checks, so that of the two the later commit fails.
type columnGuard struct {
	// targets lists the revisions of the relations that it has written to.
	targets []*catalog.Relation
	// unwritten holds those that nobody may have written to since a commit.
	unwritten map[*catalog.Relation]uint64
}

// RequireUnwritten fails the commit if another transaction commits rows to r from now on.
func (t *Txn) RequireUnwritten(r *catalog.Relation) {
	if t.guard.unwritten == nil {
		t.guard.unwritten = map[*catalog.Relation]uint64{}
	}
	t.guard.unwritten[r] = t.db.Graph.Ledger().Commit
}

// HasNulls is the error for rows that lack a value for a NOT NULL column.
func HasNulls(r *catalog.Relation, column string) error {
	return sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q contains null values", column, r.Name)
}

// note reports whether a target is a revision that the transaction has not yet written to.
func (g *columnGuard) note(target *catalog.Relation) bool {
	if slices.Contains(g.targets, target) {
		return false
	}
	g.targets = append(g.targets, target)
	return true
}

// lastWrites holds the last commit to write to each relation. It is the leader's.
type lastWrites struct {
	commits map[catalog.ID]uint64
	// pruned is the catalog that keepOnly was last given.
	pruned *catalog.Catalog
}

func (w *lastWrites) note(r *journal.Record) {
	if w.commits == nil {
		w.commits = map[catalog.ID]uint64{}
	}
	for i := range r.Writes {
		w.commits[r.Writes[i].Relation] = r.Number
	}
}

// keepOnly forgets the relations that a catalog lacks. It must be durable, for a DROP may yet fail.
func (w *lastWrites) keepOnly(c *catalog.Catalog) {
	if c != w.pruned {
		w.pruned = c
		maps.DeleteFunc(w.commits, func(id catalog.ID, _ uint64) bool { return c.Get(id) == nil })
	}
}

func (g *columnGuard) check(l *ledger.Ledger, written *lastWrites) error {
	for r, since := range g.unwritten {
		if written.commits[r.ID] > since {
			return sqlerr.New(sqlerr.SerializationFailure, "another transaction has written to %q, whose new column cannot be NULL", r.Name)
		}
	}
	for _, target := range g.targets {
		latest := l.Catalog.Get(target.ID)
		if latest == nil || len(latest.Columns) <= len(target.Columns) {
			continue
		}
		for _, c := range latest.Columns[len(target.Visible()):] {
			if c.Added && c.NotNull && c.Missing.Null {
				return HasNulls(latest, c.Name)
			}
		}
	}
	return nil
}
