package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// shareCores lets the system's scheduler, rather than Go's, decide between a commit
// and a checkpoint that want the same core. Go lets the checkpoint run on for 10 ms,
// and leaves a core idle for a while after a write has blocked. It returns a way to
// allow for more threads, which mostly wait for clients.
func shareCores() (reserveThreads func(n int)) {
	const spareThreads = 4
	threads := runtime.GOMAXPROCS(0) + spareThreads
	runtime.GOMAXPROCS(threads)
	return func(n int) { runtime.GOMAXPROCS(threads + n) }
}

// ballast is never touched, and so takes no memory. It keeps a server with little
// state from collecting after every few megabytes.
var ballast []byte //nolint:unused // being there is its use

// shapeHeap sets the garbage collector up to stay within limit. It returns a switch
// for huge pages, which are on.
func shapeHeap(limit int64) (useHugePages func(bool)) {
	useHugePages = reserveHeap(limit)
	useHugePages(true)
	debug.SetMemoryLimit(limit)
	ballast = make([]byte, min(limit/64, 16<<20))
	paceCollector()
	return useHugePages
}

// paceCollector sets, now and after each collection, how much garbage may gather before
// the next. A collection costs what it must scan, and state has no pointers to scan. A
// fixed ratio would give a large state far more room than that is worth, and touching
// fresh memory is slower than using the same again.
func paceCollector() {
	const leastRoomBytes, mostPercent = 128 << 20, 200
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	live, scanned := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	room := leastRoomBytes + 2*scanned + live/16
	debug.SetGCPercent(int(min(100*room/max(live, 1), mostPercent)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}

// returnIdleMemory gives unused memory back to the system once the server is quiet,
// and again as its state shrinks. Go by itself collects only when it allocates, and
// the system would fill the gaps in huge pages again.
func returnIdleMemory(ctx context.Context, useHugePages func(bool), stateBytes func() int64) {
	const busyBytes, shrinkBytes, quietSeconds = 8 << 20, 16 << 20, 5
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var before uint64
	var held int64 // the most state since memory was last given back
	for quiet, seconds := 0, time.Tick(time.Second); ctx.Err() == nil; <-seconds {
		metrics.Read(allocated)
		now, state := allocated[0].Value.Uint64(), stateBytes()
		if quiet++; now-before >= busyBytes {
			quiet = 0
		}
		useHugePages(quiet < quietSeconds)
		if before, held = now, max(held, state); quiet == quietSeconds || quiet > quietSeconds && held-state >= shrinkBytes {
			runtime.GC() // pools keep their buffers through one collection
			debug.FreeOSMemory()
			held = state
		}
	}
}
