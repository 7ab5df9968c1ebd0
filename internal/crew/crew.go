// Package crew starts short pieces of work on other cores, and knows whether any is free.
//
// Waking a core that has gone to sleep can take longer than the work, above all in a
// virtual machine. So while a core is not needed, a goroutine that has finished one piece
// stays awake for a moment, in case another comes. Nothing here changes what work does.
package crew

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// lingerTime is how long a goroutine stays awake for further work.
	lingerTime = time.Millisecond
	// awaitTime is how long one stays awake for the work of others to end.
	awaitTime = 300 * time.Microsecond
)

// The cores are the process's, and so is the crew.
var (
	cores = int32(runtime.GOMAXPROCS(0))
	// working counts the goroutines within Go or Do. lingering counts those that wait
	// for work, less those for which some is on its way through handed.
	working, lingering atomic.Int32
	handed             = make(chan func(), cores)
)

// Do runs work, and counts a core as taken meanwhile.
func Do(work func()) {
	working.Add(1)
	defer working.Add(-1)
	work()
}

// Free returns how many cores no work has taken. It is negative if work waits for one.
func Free() int { return int(cores - working.Load()) }

// Go runs work on another goroutine.
func Go(work func()) {
	if claimLingerer() {
		handed <- work
		return
	}
	go func() {
		for ; work != nil; work = linger() {
			Do(work)
		}
	}()
}

func claimLingerer() bool {
	for n := lingering.Load(); n > 0; n = lingering.Load() {
		if lingering.CompareAndSwap(n, n-1) {
			return true
		}
	}
	return false
}

// linger returns the next piece of work, or nil if none comes soon.
func linger() (work func()) {
	if n := lingering.Load(); n+1 >= cores || !lingering.CompareAndSwap(n, n+1) {
		return nil
	}
	spin(lingerTime, func() bool {
		select {
		case work = <-handed:
			return true
		default:
			return Free() <= 0
		}
	})
	if work == nil && !claimLingerer() {
		return <-handed // Go has just claimed this one
	}
	return work
}

// Await returns once done does, or after a moment. It comes before a wait that would sleep.
func Await(done func() bool) { spin(awaitTime, done) }

func spin(limit time.Duration, done func() bool) {
	for start := time.Now(); !done() && time.Since(start) < limit; {
		yieldCore()
	}
}
