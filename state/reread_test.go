package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"
)

// namesInOneGroup fills a shard with few writes.
func namesInOneGroup(n int) (names []string) {
	for i := 0; len(names) < n; i++ {
		if name := fmt.Sprint("key", i); NewKey([]byte(name)).Group() == 0 {
			names = append(names, name)
		}
	}
	return names
}

// reopenToReplay leaves the store recovering until the test ends.
func (f *fixture) reopenToReplay() {
	f.options.Recovering = f.t.Context().Done()
	f.reopen()
}

func (f *fixture) prefetch(names []string) {
	var keys Keys
	for _, name := range names {
		keys.Append(NewKey([]byte(name)))
	}
	for group, places := range keys.Partition() {
		g := f.Lock(group)
		g.Prefetch(&keys, places)
		check(f.t, g.Unlock())
	}
}

func (f *fixture) read(names []string) map[string]string {
	found := map[string]string{}
	for _, name := range names {
		f.with(name, func(g *Group, key Key) {
			if e := g.Get(key); e != nil {
				found[name] = string(e.Value())
			}
		})
	}
	return found
}

func TestWarmingLoadsThePresentVersionsOfBusyKeys(t *testing.T) {
	for _, wipe := range []bool{false, true} {
		f, random, want := newFixture(t, 64<<20, Shape{}), rand.New(rand.NewPCG(1, 2)), map[string]string{}
		f.store.merging.Store(true) // which would leave nothing to warm from
		names := namesInOneGroup(12_000)
		busy := names[:4000]
		change := func(name string, round int) {
			if want[name] = fmt.Sprint(round); random.IntN(5) > 0 {
				f.put(name, want[name], 0)
				return
			}
			delete(want, name)
			f.with(name, (*Group).Delete)
		}
		for round := range 6 {
			for _, name := range names {
				if round == 0 {
					change(name, round)
				} else if round == 4 && wipe {
					delete(want, name)
					f.with(name, (*Group).Delete)
				}
			}
			for _, name := range busy {
				if random.IntN(3) > 0 && (round != 4 || !wipe) {
					change(name, round)
				}
			}
			f.checkpoint()
		}
		f.reopen()
		f.store.Warm()
		if f.read(busy); !wipe && f.store.Stats().Misses > int64(len(busy)/20) {
			t.Errorf("%d busy keys were left on disk", f.store.Stats().Misses)
		}
		if !maps.Equal(f.read(names), want) {
			t.Errorf("with wipe %v, warming changed the contents", wipe)
		}
	}
}

func TestKeysReadTogetherHaveTheirPresentVersions(t *testing.T) {
	f, random, model := newFixture(t, 128<<10, Shape{}), rand.New(rand.NewPCG(3, 4)), map[string]string{}
	names := append(namesInOneGroup(3000), "", "other", "groups")
	for round := range 120 {
		some, want := make([]string, 1+random.IntN(300)), map[string]string{}
		for i := range some {
			some[i] = names[random.IntN(len(names))]
			if value, present := model[some[i]]; present {
				want[some[i]] = value
			}
		}
		if f.prefetch(some); !maps.Equal(f.read(some), want) {
			t.Fatalf("round %d read wrong values", round)
		}
		if round == 50 {
			some = names
		}
		for _, name := range some {
			if round == 50 || random.IntN(4) == 0 {
				delete(model, name)
				f.with(name, (*Group).Delete)
			} else {
				model[name] = fmt.Sprintf("%0*d", random.IntN(200), round)
				f.put(name, model[name], 0)
			}
		}
		switch random.IntN(12) {
		case 0:
			f.reopen()
		case 1:
			check(t, f.store.CompactAll(t.Context()))
		case 2, 3, 4:
			f.checkpoint()
		}
	}
}

func TestRereadsPredictTheSeeksOfAReplay(t *testing.T) {
	f, names := newFixture(t, 256<<20, Shape{}), namesInOneGroup(20_000)
	write := func(names []string) {
		for _, name := range names {
			f.put(name, "value", 0)
		}
	}
	if write(names); f.store.TakeRereads() != 0 {
		t.Error("state that was never stored counts as reread")
	}
	f.checkpoint()
	write(names[:50])
	write(names[:50])
	if n := f.store.TakeRereads(); n != 50 {
		t.Errorf("changing 50 keys twice counts as %d rereads", n)
	}
	write(names)
	predicted := f.store.TakeRereads() + 50
	f.reopenToReplay()
	write(names)
	if seeks := f.store.Stats().Misses; seeks == 0 || seeks > predicted || predicted > int64(len(names)/10) {
		t.Errorf("changing every key took %d seeks, and %d were predicted", seeks, predicted)
	}
}

func TestAScanOfLargeEntriesKeepsToTheBudget(t *testing.T) {
	const budget = 4 << 20
	f, names := newFixture(t, budget, Shape{}), namesInOneGroup(300)
	absent, present := names[:100], names[100:]
	for _, name := range present {
		f.put(name, string(make([]byte, 64<<10)), 0)
	}
	f.reopenToReplay()
	g := f.Lock(0)
	for _, name := range absent {
		g.Get(NewKey([]byte(name)))
	}
	if held := g.entries.bytes(); held > budget/4 {
		t.Errorf("seeking absent keys loaded %d bytes", held)
	}
	check(t, g.Unlock())
	if found := f.read(names); len(found) != len(present) {
		t.Errorf("%d of %d keys were found", len(found), len(present))
	}
}

// Compactions wait for the replay, so opening must not wait for them.
func TestAStoreOpensWhileACompactionIsDue(t *testing.T) {
	replay, endReplay := context.WithTimeout(t.Context(), time.Minute)
	defer endReplay()
	f := newFixture(t, 64<<20, Shape{})
	f.options.Recovering = replay.Done()
	f.reopen()
	for round := range 2 * f.store.pebbleOptions.L0CompactionThreshold {
		f.put("key", fmt.Sprint(round), 0)
		f.checkpoint()
	}
	second, err := Open(f.options)
	check(t, err)
	if replay.Err() != nil {
		t.Error("it opened only once the replay had been given up")
	}
	endReplay()
	check(t, second.Close())
}

type givesUpWhenWaitedFor struct {
	context.Context
	stop context.CancelFunc
}

func (c givesUpWhenWaitedFor) Done() <-chan struct{} {
	time.AfterFunc(5*time.Millisecond, c.stop)
	return c.Context.Done()
}

func TestACompactionOutlivesItsCaller(t *testing.T) {
	replay, endReplay := context.WithCancel(t.Context())
	defer endReplay()
	f := newFixture(t, 64<<20, Shape{})
	f.options.Recovering = replay.Done()
	f.reopen()
	names := namesInOneGroup(10)
	for _, name := range names {
		f.put(name, "value", 0)
	}
	f.checkpoint()
	f.with(names[0], func(g *Group, key Key) { g.Delete(key) })
	f.checkpoint()
	impatient, stop := context.WithCancel(t.Context())
	defer stop()
	if err := f.store.Compact(givesUpWhenWaitedFor{impatient, stop}); !errors.Is(err, context.Canceled) {
		t.Fatalf("a compaction during the replay gave %v", err)
	}
	endReplay()
	if f.store.background.Wait(); f.store.db.Metrics().Compact.Count == 0 || len(f.read(names)) != len(names)-1 {
		t.Errorf("after %d compactions there are %v", f.store.db.Metrics().Compact.Count, f.read(names))
	}
}
