package state

import (
	"context"
	"errors"
)

// compactDeleted has Pebble rewrite the tables that deletions have left half empty. Left
// to itself, it would wait for further writes. Under heavy load, a large one whose keys
// keep coming and going is rewritten only now and then.
func (f *flush) compactDeleted() {
	const largeBytes, mostPostponed = 4 << 20, 5
	type summary struct {
		entries  int64
		bytes    int
		emptying bool
	}
	flushed := map[*table]summary{}
	f.store.mu.Lock()
	for _, part := range f.parts {
		part.table.deletions += part.deletions
		sum := flushed[part.table]
		sum.entries, sum.emptying = max(sum.entries, part.entries*KeyGroups), sum.emptying || part.shrinks
		for i := range part.pages {
			sum.bytes += part.pages[i].needed
		}
		flushed[part.table] = sum
	}
	var tables []tableID
	for t, sum := range flushed {
		switch {
		case t.deletions <= sum.entries/2:
		case f.hurried && !sum.emptying && sum.bytes >= largeBytes && t.postponed < mostPostponed:
			t.postponed++
		default:
			t.deletions, t.postponed = 0, 0
			tables = append(tables, t.id)
		}
	}
	f.store.mu.Unlock()
	f.store.compactLater(tables)
}

func (s *Store) compactLater(tables []tableID) {
	if len(tables) == 0 {
		return
	}
	s.background.Go(func() {
		s.compacting.RLock()
		defer s.compacting.RUnlock()
		s.warn("compacting state", s.compact(s.closing, tables))
	})
}

func (s *Store) compact(ctx context.Context, tables []tableID) (err error) {
	for _, id := range tables {
		lower, upper := id.bounds()
		err = errors.Join(err, s.compactRange(ctx, lower, upper))
	}
	return err
}

// compactRange leaves the compaction to go on if ctx ends first. One that is waiting must not
// be cancelled: Pebble keeps what it has picked to run next, and panics if that has gone.
func (s *Store) compactRange(ctx context.Context, lower, upper []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	s.background.Go(func() { done <- s.db.Compact(s.scheduled, lower, upper, false) })
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
