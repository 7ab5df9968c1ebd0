// Package checkpoint takes, retains and restores checkpoints.
//
// A checkpoint is a folder, named by its id, with a Pebble checkpoint of all state
// and a manifest. Files that did not change are hard links, so each folder is
// whole by itself and deleting one never harms another. The manifest is written
// last: a folder without one was never finished, and is deleted.
//
// A start recovers only from a recent checkpoint, whose streams' files the journal
// keeps. A named or daily one links those files, so it needs nothing outside its
// folder. A name is only in the manifest.
//
//	checkpoints/<id>/state/...
//	checkpoints/<id>/manifest    | "ebb checkpoint" version CRC-32C, in text | newline | JSON |
//	checkpoints/<id>-named/      the same, and journal/...
//	checkpoints/<id>-daily/      likewise
//
// One goroutine at a time takes checkpoints; any may list them.
package checkpoint

import (
	"errors"
	"slices"
	"sync"

	"ebb/internal/disk"
	"ebb/state"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Folder is the checkpoints of one database.
type Folder struct {
	fs              vfs.FS
	dir, journalDir string

	mu     sync.Mutex
	all    []*Manifest // oldest first
	nextID uint64
	// Damaged says why each checkpoint that could not be read was passed over.
	Damaged []error
}

// Open reads the checkpoints in dir, and deletes those that were not finished.
func Open(fs vfs.FS, dir, journalDir string) (*Folder, error) {
	if err := disk.MakeDir(fs, dir); err != nil {
		return nil, err
	}
	names, err := fs.List(dir)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	f := &Folder{fs: fs, dir: dir, journalDir: journalDir, nextID: 1}
	for _, name := range names {
		id, _, ok := parseDir(name)
		if !ok {
			continue
		}
		f.nextID = id + 1
		switch m, err := f.read(name); {
		case errors.Is(err, errUnfinished):
			if err := fs.RemoveAll(f.path(name)); err != nil {
				return nil, err
			}
		case errors.Is(err, disk.ErrNewerFormat):
			return nil, err
		case err != nil:
			f.Damaged = append(f.Damaged, err)
		default:
			f.add(m)
		}
	}
	return f, nil
}

func (f *Folder) path(names ...string) string {
	return f.fs.PathJoin(append([]string{f.dir}, names...)...)
}

func (f *Folder) add(m *Manifest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.all = append(f.all, m)
}

func (f *Folder) forget(m *Manifest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.all = slices.DeleteFunc(f.all, func(other *Manifest) bool { return other == m })
}

// PassOver takes a checkpoint that has proved damaged out of the lists.
func (f *Folder) PassOver(m *Manifest, cause error) {
	f.forget(m)
	f.Damaged = append(f.Damaged, cause)
}

// All returns the finished checkpoints of every kind, oldest first.
func (f *Folder) All() []*Manifest {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.all)
}

// List returns the recent checkpoints, oldest first.
func (f *Folder) List() []*Manifest {
	return slices.DeleteFunc(f.All(), func(m *Manifest) bool { return !m.IsRecent() })
}

// NextID returns an id that no checkpoint has had.
func (f *Folder) NextID() uint64 {
	f.nextID++
	return f.nextID - 1
}

// Take saves a cut as the checkpoint m.ID. Once the state is saved it calls finish
// to fill in the rest of m. The cut is used up whatever happens.
func (f *Folder) Take(m *Manifest, cut *state.Cut, finish func() error) error {
	err := errors.Join(disk.MakeDir(f.fs, f.path(m.Dir())), cut.Save(f.path(m.Dir(), stateName)))
	if err == nil {
		m.State = cut.Contents
		err = f.measure(m, cut)
	}
	if err == nil {
		err = finish()
	}
	if err == nil && m.Name != "" {
		err = f.linkStreams(m)
	}
	if err == nil {
		err = f.write(m)
	}
	if err != nil {
		return errors.Join(err, f.remove(m.Dir()))
	}
	f.add(m)
	return nil
}

// remove takes the manifest first, so that a crash leaves no checkpoint with holes.
func (f *Folder) remove(dir string) error {
	if err := f.fs.RemoveAll(f.path(dir, manifestName)); err != nil {
		return err
	}
	_ = disk.SyncDir(f.fs, f.path(dir)) // the folder may never have been made
	return f.fs.RemoveAll(f.path(dir))
}

// Restore replaces what dir holds by a checkpoint's state, for state.Open.
func (f *Folder) Restore(m *Manifest, dir string) error {
	if err := errors.Join(f.fs.RemoveAll(dir), disk.MakeDir(f.fs, dir)); err != nil {
		return err
	}
	for name := range m.Files {
		bring := vfs.Copy
		if isShared(name) {
			bring = vfs.LinkOrCopy
		}
		if err := bring(f.fs, f.path(m.Dir(), stateName, name), f.fs.PathJoin(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
