package exec

import (
	"slices"

	"ebb/internal/batch"
)

// A query that runs once needs no group until its input ends. So it first counts
// rows in a few small hash tables, the lanes, which fit the processor's cache and
// need no locks. Each takes a fixed share of every wave, so that results do not
// depend on the number of workers.
const (
	laneCount = 4
	// laneBytes bounds a lane. A full one passes its groups on to the keyed state.
	laneBytes = 6 << 20
	// laneRows is the least wave that is worth starting lanes for.
	laneRows = 32 << 10
)

// lane holds, for each of its groups, the keys, a hash of them and the accumulators' state.
type lane struct {
	condenser
	keys   *batch.Batch
	hashes []uint64
	data   []byte
	// shortcuts guesses a group from the low bits of a key that is one word. detours counts
	// the latest batches for which that has failed although they brought no new group.
	shortcuts []int32
	detours   int
	// counted is the number of rows in the groups.
	counted int
	// closed says that groups have proved too many, or two have had one hash.
	closed bool
}

// countInLanes returns what of a wave, or of those before it, the keyed state must now take.
func (a *aggregate) countInLanes(wave Wave) (Wave, error) {
	if a.lanes == nil && a.once() && !a.set.rowByRow && !a.set.retracting && wave.Rows() >= laneRows {
		a.lanes = make([]lane, laneCount)
	}
	if a.lanes == nil {
		return a.condenseWave(wave)
	}
	var passed [laneCount]Wave
	err := a.each(laneCount, wave.Rows(), func(i int) error {
		l := &a.lanes[i]
		for _, b := range shareOf(wave, i, laneCount) {
			if l.closed || CheckRowSizes(b) != nil || !l.count(a.set, b, a.keys) {
				b, _ = a.condense(b)
				passed[i] = append(passed[i], b)
			} else if l.bytes() > laneBytes {
				l.closed = l.counted < 3*l.keys.Len
				passed[i] = append(passed[i], l.drain(a)...)
			}
		}
		return nil
	})
	return slices.Concat(passed[:]...), err
}

func (a *aggregate) drainLanes() error {
	for i := range a.lanes {
		if err := a.spreadAndHold(a.lanes[i].drain(a)); err != nil {
			return err
		}
	}
	a.lanes = nil
	return nil
}

func (l *lane) bytes() int {
	size := len(l.data) + 8*len(l.hashes) + 4*len(l.slots) + 4*len(l.shortcuts)
	for _, column := range l.keys.Columns {
		size += 8*len(column.Words) + len(column.Data)
	}
	return size
}

// count reports false, having counted nothing, if hashes do not tell the keys apart.
func (l *lane) count(set *accumulators, b *batch.Batch, keyColumns []int) bool {
	keys := b.Pick(keyColumns)
	if l.keys == nil {
		l.keys = keys.Empty()
	}
	if !l.takeShortcuts(keys) && !l.addGroups(set, keys) {
		return false
	}
	l.addByClass(set, l.data, b)
	l.counted += b.Len
	return true
}

func (l *lane) addGroups(set *accumulators, keys *batch.Batch) bool {
	l.findGroups(hashRows(keys))
	l.keys.AppendBatch(keys.Take(l.first))
	l.data = append(l.data, make([]byte, len(l.first)*set.size)...)
	for c := range keys.Columns {
		if l.closed = !l.holds(&l.keys.Columns[c], &keys.Columns[c]); l.closed {
			return false
		}
	}
	l.noteShortcuts(keys)
	return true
}

// mayHaveShortcuts reports whether keys are words, and have not proved too scattered.
func (l *lane) mayHaveShortcuts(keys *batch.Batch) bool {
	const maxDetours = 8
	return len(keys.Columns) == 1 && keys.Columns[0].Type.IsWord() && keys.Columns[0].Nulls == nil && l.keys.Columns[0].Nulls == nil && l.detours < maxDetours
}

// takeShortcuts sets class to each row's group, with no hashing, or reports that it cannot.
// Keys that lie close together, as ids, codes and dates do, never share a shortcut.
func (l *lane) takeShortcuts(keys *batch.Batch) bool {
	if l.shortcuts == nil || !l.mayHaveShortcuts(keys) {
		return false
	}
	l.class = resized(l.class, keys.Len)
	class, shortcuts, groups := l.class, l.shortcuts, l.keys.Columns[0].Words
	for row, word := range keys.Columns[0].Words {
		group := shortcuts[int(word)&(len(shortcuts)-1)]
		if groups[group] != word {
			return false
		}
		class[row] = group
	}
	l.detours = 0
	return true
}

// noteShortcuts follows a batch that went the long way.
func (l *lane) noteShortcuts(keys *batch.Batch) {
	if len(l.first) > 0 || !l.mayHaveShortcuts(keys) {
		return // they pay only once the groups have settled
	}
	l.shortcuts = resized(l.shortcuts, len(l.slots))
	clear(l.shortcuts)
	for group, word := range l.keys.Columns[0].Words {
		l.shortcuts[int(word)&(len(l.shortcuts)-1)] = int32(group)
	}
	l.detours++
}

// findGroups sets class to each row's group, and first to the rows that start new ones.
func (l *lane) findGroups(hashes []uint64) {
	l.class, l.first = resized(l.class, len(hashes)), l.first[:0]
	for row, hash := range hashes {
		if 4*len(l.hashes) >= len(l.slots) {
			l.grow()
		}
		at := l.slotOf(hash)
		if l.slots[at] == 0 {
			l.hashes, l.first = append(l.hashes, hash), append(l.first, int32(row))
			l.slots[at] = int32(len(l.hashes))
		}
		l.class[row] = l.slots[at] - 1
	}
}

func (l *lane) slotOf(hash uint64) int {
	at := int(hash) & (len(l.slots) - 1)
	for l.slots[at] != 0 && l.hashes[l.slots[at]-1] != hash {
		at = (at + 1) & (len(l.slots) - 1)
	}
	return at
}

func (l *lane) grow() {
	l.slots = make([]int32, max(2*len(l.slots), 1024))
	for group, hash := range l.hashes {
		l.slots[l.slotOf(hash)] = int32(group + 1)
	}
}

// holds reports whether each row of a key's column has the value that its group does.
func (l *lane) holds(groups, rows *batch.Vector) bool {
	if rows.Type.IsWord() && rows.Nulls == nil && groups.Nulls == nil {
		var differences int64
		for row, group := range l.class {
			differences |= rows.Words[row] ^ groups.Words[group]
		}
		return differences == 0
	}
	for row, group := range l.class {
		if !rows.Value(row).Same(groups.Value(int(group))) {
			return false
		}
	}
	return true
}

// drain empties the lane, and returns its groups as condense would.
func (l *lane) drain(a *aggregate) (wave Wave) {
	for from := 0; from < len(l.hashes); from += batch.TargetRows {
		to := min(from+batch.TargetRows, len(l.hashes))
		states := evenSummaries(l.data[from*a.set.size:to*a.set.size], a.set.size)
		wave = append(wave, withSummaries(l.keys.Slice(from, to), a.keys, a.width, states))
	}
	*l = lane{closed: l.closed}
	return wave
}
