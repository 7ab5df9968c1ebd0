package state

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"ebb/internal/disk"
	"ebb/internal/disk/simulated"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// categories counts the files that are created uncached.
type categories struct {
	vfs.FS
	uncached atomic.Int32
}

func (c *categories) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category == disk.Uncached {
		c.uncached.Add(1)
	}
	return c.FS.Create(path, category)
}

// fillLarge puts in enough for a flush of several large files.
func fillLarge(f *fixture) (model map[string]string) {
	model = map[string]string{}
	for i := range 3 * fileBytes / 1000 {
		name := fmt.Sprint(i)
		model[name] = name + strings.Repeat("v", 1000)
		f.put(name, model[name], 0)
	}
	return model
}

// reopenOn starts the fixture again from the last checkpoint that a file system has.
func reopenOn(f *fixture, fs vfs.FS) {
	check(f.t, f.store.Close())
	f.options.FS = fs
	f.open()
}

func TestOnlyLargeFlushesThatNobodyReadsBypassTheCache(t *testing.T) {
	f, fs := newFixture(t, 256<<20, Shape{}), &categories{FS: vfs.NewMem()}
	reopenOn(f, fs)
	f.put("small", "value", 0)
	if f.checkpoint(); fs.uncached.Load() != 0 {
		t.Error("a small flush went past the cache")
	}
	fillLarge(f)
	if f.reopen(); fs.uncached.Swap(0) == 0 {
		t.Error("a large flush went through the cache")
	}
	fillLarge(f) // now each key is read from Pebble first
	if f.checkpoint(); fs.uncached.Load() != 0 {
		t.Error("a flush went past the cache while look-ups read Pebble")
	}
}

func TestALargeFlushReportsEachFailedWriteAndTheNextMakesUpForIt(t *testing.T) {
	f, fs := newFixture(t, 256<<20, Shape{}), simulated.New(1<<30)
	var writes, failing atomic.Int32
	fs.Before = func(op simulated.Op, path string) error {
		if op == simulated.Write && strings.HasSuffix(path, ".tmp") && writes.Add(1) == failing.Load() {
			return syscall.EIO
		}
		return nil
	}
	reopenOn(f, fs)
	model := fillLarge(f)
	var cut *Cut
	for {
		writes.Store(0)
		failing.Add(1)
		cut = f.store.Cut(func(uint32) bool { return true })
		err := cut.Save("saved")
		if failed := writes.Load() >= failing.Load(); failed != (err != nil) {
			t.Fatalf("with write %d of %d failing, the error was %v", failing.Load(), writes.Load(), err)
		} else if !failed {
			break
		}
	}

	names, err := fs.List("saved")
	check(t, err)
	for _, name := range names {
		content, err := disk.ReadFile(fs, fs.PathJoin("saved", name))
		check(t, err)
		var want disk.Sum
		_, _ = want.Write(content)
		if got, known := cut.SumOf(name); known != strings.HasSuffix(name, ".sst") || known && got != want {
			t.Errorf("%s has the sum %v, and the store says %v, %v", name, want, got, known)
		}
	}

	f.options.Dir, f.options.Contents = "saved", cut.Contents
	reopenOn(f, fs.AfterPowerLoss(rand.New(rand.NewPCG(1, 1)), 0))
	snapshot, err := f.Snapshot()
	check(t, err)
	defer snapshot.Close()
	if got := contents(t, snapshot); !maps.Equal(got, model) {
		t.Errorf("%d entries are left of %d, or some have changed", len(got), len(model))
	}
}
