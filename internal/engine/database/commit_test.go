package database

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func openOn(t *testing.T, fs vfs.FS) *Database {
	t.Helper()
	db, err := Open(Config{
		FS: fs, Dir: "/data", MemoryBytes: 1 << 28, Workers: 1, CheckpointInterval: time.Hour, CheckpointsRetained: 1,
		FrozenAt: time.Unix(1e9, 0), Log: slog.New(slog.DiscardHandler),
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func TestALeaderThatPanicsStopsTheDatabase(t *testing.T) {
	var armed atomic.Bool
	db := openOn(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		// Only a commit syncs the log.
		isSync := op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData
		if isSync && strings.HasSuffix(op.Path, ".log") && armed.Swap(false) {
			panic("a fault in the journal")
		}
		return nil
	})))
	armed.Store(true)
	for range 2 {
		if err := db.tick(); err == nil {
			t.Error("a commit was acknowledged")
		}
	}
	<-db.Done()
	if err := db.Close(); err == nil {
		t.Error("the failure is not reported")
	}
}
