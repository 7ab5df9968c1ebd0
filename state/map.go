package state

import (
	"encoding/binary"
	"iter"
)

// Map is a sorted map of byte strings that belongs to one key. It is a B-tree
// whose nodes are entries, so a small map is one look-up and a huge one spills
// and is checkpointed node by node.
//
// The bytes that it returns lie in place: copy them before changing the map.
type Map struct {
	group *Group
	// owner is a string, without having been copied, so that a Map fits in four registers.
	owner string
	mapKind
}

type mapKind struct {
	part, slot byte
	// largeLeaves is for AddSorted.
	largeLeaves bool
}

const rootID = 0

// nodeKey is | slot | owner | for the root and | slot + 128 | owner | id | for
// the rest. It is valid until the next call.
func (m Map) nodeKey(id uint64) Key {
	if id != rootID {
		m.group.nodeKey = binary.BigEndian.AppendUint64(append(append(m.group.nodeKey[:0], m.slot|0x80), m.owner...), id)
		return NewKey(m.group.nodeKey)
	}
	// One change comes back to the root several times, and hashing is most of the cost.
	last := &m.group.lastRoots[m.slot%2]
	if len(last.Bytes) == 0 || last.Bytes[0] != m.slot || string(last.Bytes[1:]) != m.owner {
		*last = NewKey(append(append(last.Bytes[:0], m.slot), m.owner...))
	}
	return *last
}

func (m Map) shard() *shard { return m.group.shard(int(m.part)) }

var emptyNode = make(node, nodeHeaderBytes)

// read returns a node. One that is absent, as an empty map's root is, is empty.
func (m Map) read(id uint64) node {
	if e := m.shard().get(m.nodeKey(id)); e != nil {
		return e.Value()
	}
	return emptyNode
}

func (m Map) edit(id uint64) node {
	e, _ := m.shard().upsert(m.nodeKey(id), nodeHeaderBytes)
	return e.Value()
}

func (m Map) resize(id uint64, size int) node {
	e, _ := m.shard().resize(m.nodeKey(id), size)
	return e.Value()
}

// Len returns the number of members.
func (m Map) Len() int64 { return m.read(rootID).members() }

// Serial returns a number that rises with each member added, for keys that must
// sort by arrival. It starts again at 0 once the map is empty.
func (m Map) Serial() uint64 { return m.read(rootID).serial() }

// step is one node on the way to a key, and the cell taken there.
type step struct {
	id   uint64
	cell int
}

// descend returns the way to where key is or would be, and the leaf at its end.
func (m Map) descend(key []byte, way []step) (_ []step, leaf node, found bool) {
	way, leaf = m.leafFor(key, way)
	way[len(way)-1].cell, found = leaf.search(key, 0)
	return way, leaf, found
}

// leafFor is descend that leaves the leaf unsearched.
func (m Map) leafFor(key []byte, way []step) (_ []step, leaf node) {
	id, n := uint64(rootID), m.read(rootID)
	for n.level() > 0 {
		cell := n.childFor(key)
		way = append(way, step{id, cell})
		id = n.child(cell)
		n = m.read(id)
	}
	return append(way, step{id, 0}), n
}

// Get returns the value of key, for reading.
func (m Map) Get(key []byte) (value []byte, found bool) {
	var buffer [8]step
	way, leaf, found := m.descend(key, buffer[:0])
	if found {
		_, value = leaf.cell(way[len(way)-1].cell)
	}
	return value, found
}

// Edit returns the value of key for changing in place. Unlike Put and Delete it
// may be used on the current member while iterating.
func (m Map) Edit(key []byte) (value []byte, found bool) {
	var buffer [8]step
	way, _, found := m.descend(key, buffer[:0])
	if found {
		last := way[len(way)-1]
		_, value = m.edit(last.id).cell(last.cell)
	}
	return value, found
}

// Put sets the value of key, and reports whether key is new.
func (m Map) Put(key, value []byte) (added bool) {
	var buffer [8]step
	way, leaf, found := m.descend(key, buffer[:0])
	m.putAt(way, leaf, found, key, value)
	return !found
}

// GetOrPut returns the value of key, for reading, or else adds key with the one given.
// It is for maps that are seldom in the processor's cache.
func (m Map) GetOrPut(key, value []byte) (present []byte, found bool) {
	var buffer [8]step
	way, leaf := m.leafFor(key, buffer[:0])
	m.shard().warmed += leaf.warm()
	last := &way[len(way)-1]
	if last.cell, found = leaf.search(key, 0); found {
		_, present = leaf.cell(last.cell)
	} else {
		m.putAt(way, leaf, false, key, value)
	}
	return present, found
}

func (m Map) putAt(way []step, leaf node, found bool, key, value []byte) {
	m.group.cell = appendCell(m.group.cell[:0], key, value)
	last, replaced := way[len(way)-1], 0
	if found {
		replaced = 1
	}
	leaf = m.splice(last, leaf, replaced, m.group.cell)
	if !found {
		m.countAdded(last.id, leaf, 1)
	}
	m.split(way, leaf)
}

// Delete removes key, and reports whether it was there.
func (m Map) Delete(key []byte) bool {
	var buffer [8]step
	way, n, found := m.descend(key, buffer[:0])
	if !found {
		return false
	}
	m.cut(way, n, 1)
	return true
}

// DeleteSome removes the lowest members, at most a node's worth, whose keys are
// lower than below, or any for nil. It returns how many; 0 means that none is left.
func (m Map) DeleteSome(below []byte) int {
	var buffer [8]step
	way, id, n := buffer[:0], uint64(rootID), m.read(rootID)
	for ; n.level() > 0; n = m.read(id) {
		way, id = append(way, step{id, 0}), n.child(0)
	}
	count := n.cells()
	if below != nil {
		count, _ = n.search(below, 0)
	}
	if count > 0 {
		m.cut(append(way, step{id, 0}), n, count)
	}
	return count
}

// cut removes members from the leaf n, starting at the end of the way.
func (m Map) cut(way []step, n node, members int) {
	m.shard().Members -= int64(members)
	// Nodes go when they are empty, and are not merged before.
	cells := members
	for ; n.cells() == cells; cells = 1 {
		m.shard().delete(m.nodeKey(way[len(way)-1].id))
		if way = way[:len(way)-1]; len(way) == 0 {
			return
		}
		n = m.read(way[len(way)-1].id)
	}
	if n = m.splice(way[len(way)-1], n, cells, nil); len(way) > 1 {
		n = m.edit(rootID)
	}
	n.addMembers(-int64(members))
}

// splice removes some cells from a step on, and puts cell there unless it is nil.
// That is several cells if breaks says where they part. n is the node as it stands;
// the result is what it has become.
func (m Map) splice(at step, n node, remove int, cell []byte, breaks ...int) node {
	oldSize, level, after := len(n), n.level(), at.cell+remove
	start, end, cellsEnd := n.start(at.cell), n.start(after), n.start(n.cells())
	shift := len(cell) - (end - start)
	ends := m.group.ends[:0]
	for _, offset := range breaks {
		ends = append(ends, uint32(start+offset))
	}
	if cell != nil {
		ends = append(ends, uint32(start+len(cell)))
	}
	for table := n[cellsEnd+4*after:]; len(table) >= 4; table = table[4:] {
		ends = append(ends, binary.LittleEndian.Uint32(table)+uint32(shift))
	}
	m.group.ends = ends

	cells := at.cell + len(ends)
	size := cellsEnd + shift + 4*cells
	n = m.resize(at.id, max(size, oldSize))
	copy(n[end+shift:], n[end:cellsEnd+4*at.cell]) // later cells, then earlier ends
	copy(n[start:], cell)
	for i, cellEnd := range ends {
		binary.LittleEndian.PutUint32(n[cellsEnd+shift+4*(at.cell+i):], cellEnd)
	}
	n.setShape(level, cells)
	if size < oldSize {
		n = m.resize(at.id, size)
	}
	return n
}

// split halves n, the last node on the way, if it is too large, and so on upwards.
func (m Map) split(way []step, n node) {
	for len(n) > nodeBytes && n.cells() >= 2+2*min(n.level(), 1) {
		at := way[len(way)-1]
		middle := n.cells() / 2
		if at.cell == n.cells()-1 {
			middle = at.cell // keys that arrive in order leave full nodes behind
		}
		left, right := n.part(0, middle), n.part(middle, n.cells())
		separator, _ := right.cell(0)
		link := m.addChild(separator, right)
		if at.id == rootID {
			m.growRoot(m.addChild(nil, left), link)
			return
		}
		copy(m.resize(at.id, len(left)), left)
		way = way[:len(way)-1]
		parent := &way[len(way)-1]
		parent.cell++
		n = m.splice(*parent, m.read(parent.id), 0, link)
	}
}

// addChild stores a new node and returns the cell that points to it.
func (m Map) addChild(separator []byte, n node) []byte {
	id := m.edit(rootID).nextSerial()
	copy(m.resize(id, len(n)), n)
	return appendCell(nil, separator, binary.LittleEndian.AppendUint64(nil, id))
}

func (m Map) growRoot(left, right []byte) {
	root := m.resize(rootID, nodeHeaderBytes)
	root.setShape(root.level()+1, 0)
	root = m.splice(step{rootID, 0}, root, 0, left)
	m.splice(step{rootID, 1}, root, 0, right)
}

// Clear removes every member.
func (m Map) Clear() {
	if members := m.Len(); members > 0 {
		m.shard().Members -= members
		m.clear(rootID)
	}
}

func (m Map) clear(id uint64) {
	if n := m.read(id); n.level() > 0 {
		for i := range n.cells() {
			if n.level() > 1 {
				m.clear(n.child(i))
			} else {
				m.shard().deletePresent(m.nodeKey(n.child(i))) // so a huge map is not read in
			}
		}
	}
	m.shard().delete(m.nodeKey(id))
}

// First returns the member with the lowest key.
func (m Map) First() (key, value []byte, found bool) {
	for key, value := range m.Ascend(nil) {
		return key, value, true
	}
	return nil, nil, false
}

// Last returns the member with the highest key.
func (m Map) Last() (key, value []byte, found bool) {
	for key, value := range m.Descend(nil) {
		return key, value, true
	}
	return nil, nil, false
}

// Ascend yields the members whose key is from or higher, lowest first. The loop
// may use Edit and Breathe, and change other maps.
func (m Map) Ascend(from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) { m.walk(rootID, from, +1, yield) }
}

// Descend yields the members whose key is lower than below, or all for nil,
// highest first.
func (m Map) Descend(below []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) { m.walk(rootID, below, -1, yield) }
}

func (m Map) walk(id uint64, bound []byte, direction int, yield func(key, value []byte) bool) bool {
	n := m.read(id)
	i := 0
	switch {
	case bound == nil && direction < 0:
		i = n.cells() - 1
	case bound == nil:
	case n.level() > 0:
		i = n.childFor(bound)
	default:
		if i, _ = n.search(bound, 0); direction < 0 {
			i--
		}
	}
	for ; i >= 0 && i < n.cells(); i += direction {
		if n.level() == 0 {
			if !yield(n.cell(i)) {
				return false
			}
		} else if !m.walk(n.child(i), bound, direction, yield) {
			return false
		}
		bound = nil
	}
	return true
}
