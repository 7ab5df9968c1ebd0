package state

// KeySet is a list of distinct keys, in the order in which they were first seen, so
// that work on a run of rows can be done once for each key. The zero KeySet is empty.
type KeySet struct {
	Keys
	// slots holds the places of the keys, plus one, by linear probing.
	slots []int32
}

// Place returns where key is in the list, after adding a copy if it is new.
func (s *KeySet) Place(key Key) int32 {
	if 2*s.Len() >= len(s.slots) {
		s.grow()
	}
	slot := s.slotFor(key)
	if *slot == 0 {
		s.Append(key)
		*slot = int32(s.Len())
	}
	return *slot - 1
}

// Find is Place that adds nothing. Any number of goroutines may call it at once.
func (s *KeySet) Find(key Key) (place int32, found bool) {
	if s.Len() > 0 {
		place = *s.slotFor(key)
	}
	return place - 1, place > 0
}

// slotFor returns the slot of key, or the empty one where it belongs.
func (s *KeySet) slotFor(key Key) *int32 {
	for at := s.home(key.hash); ; at = (at + 1) & (len(s.slots) - 1) {
		if place := s.slots[at] - 1; place < 0 || s.hashes[place] == key.hash && string(s.At(int(place)).Bytes) == string(key.Bytes) {
			return &s.slots[at]
		}
	}
}

func (s *KeySet) home(hash uint64) int {
	return int(uint64(fingerprint(hash)) * uint64(len(s.slots)) >> 32)
}

func (s *KeySet) grow() {
	s.slots = append(s.slots[:0], make([]int32, max(4*len(s.slots), 32))...)
	for place, hash := range s.hashes {
		at := s.home(hash)
		for s.slots[at] != 0 {
			at = (at + 1) & (len(s.slots) - 1)
		}
		s.slots[at] = int32(place + 1)
	}
}

// Reset empties the set and keeps its memory.
func (s *KeySet) Reset() {
	if s.Len() < len(s.slots)/16 {
		s.slots = s.slots[:0] // so that small sets do not pay for a large one before them
	}
	clear(s.slots)
	s.Keys.Reset()
}

// Warm brings the keys at these places into the processor's cache. The caller stores
// the result, so that the loads are made.
func (k *Keys) Warm(places []int32) (sum byte) {
	for _, i := range places {
		sum += byte(k.hashes[i]) + byte(k.ends[i])
	}
	for _, i := range places {
		if key := k.At(int(i)).Bytes; len(key) > 0 {
			sum += key[0] + key[len(key)-1]
		}
	}
	return sum
}
