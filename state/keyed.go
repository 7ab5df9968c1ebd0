package state

import (
	"errors"
	"sync"
	"unsafe"

	"ebb/ttl"
)

// The tables that make up a Keyed.
const (
	partEntries = iota
	partMaps
	partTimers
	parts = 4
)

// Shape is what an operator declares about a Keyed table.
type Shape struct {
	// Maps is how many Maps each key has, at most 128.
	Maps int
	// Timers is how many queues of Timers each group has, besides that for expiry.
	Timers int
	Policy ttl.Policy
}

// Keyed is the state that an operator keeps for one input.
type Keyed struct {
	shape  Shape
	store  *Store
	tables [partTimers + 1]*table

	mu     sync.Mutex
	groups [KeyGroups]*Group
}

// Keyed opens the table that the space's owner knows by this number.
func (sp *Space) Keyed(number int, shape Shape) (*Keyed, error) {
	k := &Keyed{shape: shape, store: sp.store}
	for part := range k.tables {
		k.tables[part] = sp.table(number*parts + part)
	}
	for group := range KeyGroups {
		if k.tables[partTimers].shards[group].Load() == nil {
			continue
		}
		g := k.Lock(group)
		for i := range g.timers {
			g.timers[i].findNext()
		}
		if err := g.Unlock(); err != nil {
			return nil, err
		}
	}
	return k, nil
}

// Policy returns how the table's entries expire.
func (k *Keyed) Policy() ttl.Policy { return k.shape.Policy }

// Lock returns a key group for the caller's sole use, until Unlock.
func (k *Keyed) Lock(group int) *Group {
	k.mu.Lock()
	g := k.groups[group]
	if g == nil {
		g = newGroup(k, group)
		k.groups[group] = g
	}
	k.mu.Unlock()
	g.mu.Lock()
	g.entries.lock()
	return g
}

// Snapshot returns the entries as they are now. No group may be locked.
func (k *Keyed) Snapshot() (*Snapshot, error) { return k.tables[partEntries].snapshot() }

// Usage is what a Keyed table holds, expired or not.
type Usage struct {
	Counts
	MemoryBytes, DiskBytes int64
}

// Counts returns the number of keys with an entry and of members of Maps.
func (k *Keyed) Counts() (counts Counts) {
	k.tables[partEntries].each(func(s *shard) { counts.Entries += s.Entries })
	k.tables[partMaps].each(func(s *shard) { counts.Members += s.Members })
	return counts
}

// Usage measures the table.
func (k *Keyed) Usage() (usage Usage, err error) {
	usage.Counts = k.Counts()
	for _, t := range k.tables {
		flushed := false
		t.each(func(s *shard) { usage.MemoryBytes, flushed = usage.MemoryBytes+s.charged, flushed || s.flushedSeq > 0 })
		if !flushed {
			continue // the estimate would count a block of its neighbours
		}
		bytes, diskErr := k.store.db.EstimateDiskUsage(t.id.bounds())
		usage.DiskBytes += int64(bytes)
		err = errors.Join(err, diskErr)
	}
	return usage, err
}

// Group is one key group of a Keyed table. Keys and values that are passed to it
// are copied. If a read of the disk fails it answers "absent", and Unlock or
// Breathe returns the error, after which nothing done since Lock can be trusted.
type Group struct {
	keyed  *Keyed
	number int

	mu      sync.Mutex
	entries *shard
	// others holds the shards of maps and timers, locked when first needed.
	others [partTimers + 1]*shard
	timers []Timers // the first is for expiry
	// Scratch space for maps.
	nodeKey, cell []byte
	roots         Keys
	lastRoots     [2]Key
	ends          []uint32
}

func newGroup(k *Keyed, number int) *Group {
	g := &Group{keyed: k, number: number, entries: k.tables[partEntries].shard(number), timers: make([]Timers, 1+k.shape.Timers)}
	for i := range g.timers {
		g.timers[i] = Timers{chunks: Map{group: g, mapKind: mapKind{part: partTimers, slot: byte(i)}}, next: ttl.Never}
	}
	return g
}

func (g *Group) shard(part int) *shard {
	if g.others[part] == nil {
		g.lockShard(part)
	}
	return g.others[part]
}

func (g *Group) lockShard(part int) {
	g.others[part] = g.keyed.tables[part].shard(g.number)
	g.others[part].lock()
}

// Unlock gives the group up, and waits for room if memory is short.
func (g *Group) Unlock() error {
	err := g.unlockShards()
	g.mu.Unlock()
	return errors.Join(err, g.relieve())
}

// Breathe lets the group's own pages be compacted and spilled. Long work on one
// group must call it every few thousand changes to stay within the budget.
func (g *Group) Breathe() error {
	err := errors.Join(g.unlockShards(), g.relieve())
	g.entries.lock()
	return err
}

// relieve fails scratch work that cannot be spilled. Other work has been
// committed and must go on; Store.Pressure is how its writers are stopped.
func (g *Group) relieve() error {
	if err := g.keyed.store.relieve(); g.keyed.tables[partEntries].id.owner() >= firstScratchOwner {
		return err
	}
	return nil
}

func (g *Group) unlockShards() error {
	for i := range g.timers {
		g.timers[i].store()
	}
	err := g.entries.unlock()
	for part, s := range g.others {
		if s != nil {
			err = errors.Join(err, s.unlock())
			g.others[part] = nil
		}
	}
	return err
}

// Prefetch speeds up the look-ups of the keys at these places that will follow.
func (g *Group) Prefetch(keys *Keys, places []int32) { g.entries.prefetch(keys, places) }

// Warm is Prefetch for a chunk of timers, which need not be keys. It reads no disk.
func (g *Group) Warm(keys *Keys) {
	if g.entries.index.used > 0 {
		g.entries.warmed += g.entries.cache(keys, firstPlaces[:min(keys.Len(), chunkTimers)])
	}
}

// Expect has the next Prefetch, which must come before any other use of the group, also
// bring these keys from the disk. The more are read together, the less each costs.
func (g *Group) Expect(keys *Keys, places []int32) {
	if g.entries.cold > 0 {
		g.entries.expect(keys, places)
	}
}

// Get returns key's entry for reading, or nil. It may be expired.
func (g *Group) Get(key Key) Entry { return g.entries.get(key) }

// Edit returns key's entry for changing, or nil.
func (g *Group) Edit(key Key) Entry { return g.entries.edit(key) }

// Upsert is Edit that gives an absent key a zeroed value of this size. Pass the
// result to Touch.
func (g *Group) Upsert(key Key, size int) (e Entry, created bool) { return g.entries.upsert(key, size) }

// Resize is Upsert that also cuts a present value to this size, or pads it with zeros.
func (g *Group) Resize(key Key, size int) (e Entry, created bool) { return g.entries.resize(key, size) }

// Delete removes key's entry and its Maps.
func (g *Group) Delete(key Key) {
	g.ClearMaps(key)
	g.entries.delete(key)
}

// ClearMaps empties all of key's Maps.
func (g *Group) ClearMaps(key Key) {
	for slot := range g.keyed.shape.Maps {
		g.Map(key, slot).Clear()
	}
}

// Map returns one of key's sorted maps, which needs no entry to exist. It keeps
// key, and is valid while the group is locked.
func (g *Group) Map(key Key, slot int) Map {
	return Map{g, unsafe.String(unsafe.SliceData(key.Bytes), len(key.Bytes)), mapKind{part: partMaps, slot: byte(slot)}}
}

// Timers returns one of the group's queues.
func (g *Group) Timers(queue int) *Timers { return &g.timers[1+queue] }

// NextTimer returns the earliest time in a queue of one group, or ttl.Never.
// It needs no lock, but only the table's writer may call it.
func (k *Keyed) NextTimer(group, queue int) int64 {
	k.mu.Lock()
	defer k.mu.Unlock()
	if g := k.groups[group]; g != nil {
		return g.timers[1+queue].next
	}
	return ttl.Never
}
