package state

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A timer outlives the entry that it was set for, and holds a copy of its key.
// What is here removes such traces of deleted entries at once.

// DropStale removes the timers whose payloads isLive rejects. It may read the
// group, which breathes now and then.
func (t *Timers) DropStale(isLive func(payload []byte) bool) error {
	t.store()
	defer t.findNext()
	var from, chunk, kept []byte
	for {
		found := false
		for key, value := range t.chunks.Ascend(from) {
			from, chunk, found = append(from[:0], key...), append(chunk[:0], value...), true
			break
		}
		if !found {
			return nil
		}
		kept = kept[:0]
		for rest := chunk; len(rest) > 0; {
			size, n := binary.Uvarint(rest)
			end := n + int(size)
			if isLive(rest[n:end]) {
				kept = append(kept, rest[:end]...)
			}
			rest = rest[end:]
		}
		if len(kept) == 0 {
			t.chunks.Delete(from)
		} else if len(kept) < len(chunk) {
			t.chunks.Put(from, kept)
		}
		from = append(from, 0)
		if err := t.chunks.group.Breathe(); err != nil {
			return err
		}
	}
}

// DropStaleExpiry removes the expiry timers of entries that have been deleted.
func (g *Group) DropStaleExpiry() error {
	return g.Timers(expiryQueue).DropStale(func(key []byte) bool { return g.Get(NewKey(key)) != nil })
}

// CompactAll has Pebble rewrite every file that holds a key or a value which a flush
// has since replaced or deleted.
func (s *Store) CompactAll(ctx context.Context) error {
	s.compacting.Lock()
	defer s.compacting.Unlock()
	if err := s.compactRange(ctx, make([]byte, prefixBytes), slices.Repeat([]byte{0xFF}, prefixBytes)); err != nil {
		return err
	}
	s.mu.Lock()
	turn := s.newFlush()
	s.mu.Unlock()
	return turn.run(func() error { return s.renewManifest(ctx) })
}

// renewManifest rids Pebble's manifest of the first and last keys of files that have
// gone. Pebble keeps two, and starts one only when it has logged more files than it
// has, so it is twice given that many, which delete from tables that nobody owns.
func (s *Store) renewManifest(ctx context.Context) error {
	total := s.db.Metrics().Total()
	files := make([]fileWriter, total.TablesCount+2)
	for i := range files {
		files[i] = func(w *sstable.Writer) error { return w.DeleteRange(tableID(i).bounds()) }
	}
	for range 2 {
		if err := s.ingest(files, vfs.WriteCategoryUnspecified); err != nil {
			return err
		}
	}
	end, _ := tableID(len(files)).bounds()
	return s.compactRange(ctx, make([]byte, prefixBytes), end)
}
