package state

import (
	"errors"

	"ebb/internal/disk"
)

// Cut is the state of some owners as of one moment, waiting to be saved.
type Cut struct {
	flush *flush
	err   error
	// Contents must be stored with the saved files and given to Open.
	Contents Contents
}

// Cut freezes the state of the owners that include accepts, none of which may
// be in use. It takes time in proportion to their changed pages, not entries.
// Save must follow: until it returns, nothing else reaches the disk.
func (s *Store) Cut(include func(owner uint32) bool) *Cut {
	s.mu.Lock()
	defer s.mu.Unlock()
	cut := &Cut{flush: s.newFlush(), Contents: Contents{}}
	for _, t := range s.sortedTables() {
		var groups []Counts
		if include(t.id.owner()) {
			t.each(func(sh *shard) {
				cut.err = errors.Join(cut.err, sh.err)
				cut.flush.take(t, sh)
				sh.noteCut()
				if sh.Entries > 0 || sh.flushedSeq > 0 {
					group := int(sh.prefix[prefixBytes-1])
					groups = append(groups, make([]Counts, group+1-len(groups))...)
					groups[group] = sh.Counts
				}
			})
		}
		// Other owners' spilled tables are listed too, for DropUnclaimed to find.
		if t.inPebble {
			cut.Contents[t.id] = groups
		}
	}
	return cut
}

// Hurry says, before Save, that heavy load has brought the cut forward.
func (c *Cut) Hurry() { c.flush.hurried = true }

// Save writes the cut to dir, which must not exist. Files that have not changed
// since an earlier cut are shared with it, as hard links.
func (c *Cut) Save(dir string) error {
	return c.flush.run(func() error {
		if c.err != nil {
			return c.err
		}
		if err := c.flush.store.db.Checkpoint(dir); err != nil {
			return err
		}
		c.flush.store.mergePiles()
		fs := c.flush.store.options.FS // Pebble's own syncs no folders
		return errors.Join(disk.SyncDir(fs, dir), disk.SyncDir(fs, fs.PathDir(dir)))
	})
}

// SumOf returns the sum of a saved file, if the store has written that file and still uses it.
func (c *Cut) SumOf(name string) (sum disk.Sum, known bool) {
	s := c.flush.store
	return s.written.SumOf(s.written.PathJoin(s.options.Dir, name))
}
