package exec

import (
	"math"

	"ebb/internal/batch"
)

// candidate is a row of the other input, in place.
type candidate struct {
	member, value []byte
	key           int32
	// decoded is its place among the rows that are decoded for output, or noRow.
	decoded  int32
	keyBytes int
}

// maxCandidates is how many pairs are tested at once.
const maxCandidates = 1024

// walk gathers the current change's candidates, and settles them as they pile up.
func (p *prober) walk() error {
	change, low, high := p.current(), int64(math.MinInt64), int64(math.MaxInt64)
	if p.own.bandTime >= 0 {
		low, high = p.own.reach(p.in.Columns[p.own.bandTime].Words[change.row])
	}
	if note := &p.notes[change.key]; !p.stepwise {
		if note.round != p.round {
			p.readFew(change.key, note)
		}
		if !note.many {
			return p.walkFew(change, note, low, high)
		}
	}
	if p.held != nil {
		return p.walkHeld(&p.held.rowLists)
	}
	if p.from = p.from[:0]; p.own.bandTime >= 0 {
		p.from = appendOrdered(p.from, low)
	}
	for {
		more := p.gather(high)
		if more || p.stale.len() > 0 {
			if err := p.settle(); err != nil {
				return err
			}
		}
		if !more || p.isSatisfied() {
			return nil
		}
	}
}

// readFew finds all the other input's rows under a key, unless they are many.
func (p *prober) readFew(key int32, note *keyNote) {
	const maxRows, maxBytes = 48, 16 << 10
	note.round, note.first = p.round, int32(len(p.found))
	if note.many {
		return
	}
	size := 0
	read := func(member, value []byte) bool {
		size += len(value)
		if note.many = len(p.found) == int(note.first)+maxRows || size > maxBytes; !note.many {
			p.find(key, member, value)
		}
		return !note.many
	}
	if p.held != nil {
		p.held.each(p.key(key), read)
	} else {
		p.Map(p.key(key), p.other.input).Ascend(nil)(read)
	}
	if note.end = int32(len(p.found)); note.many {
		clear(p.found[note.first:])
		p.found = p.found[:note.first]
	}
}

// walkFew is walk over what readFew has found.
func (p *prober) walkFew(change *probe, note *keyNote, low, high int64) error {
	for place := note.first; place < note.end; place++ {
		row := &p.found[place]
		if p.own.bandTime >= 0 && (orderedAt(row.member) < low || orderedAt(row.member) > high) {
			continue
		}
		if p.isStale(change, row.value) {
			p.stale.add(p.key(change.key), row.member)
		} else {
			p.offer(change, place)
		}
	}
	if p.stale.len() > 0 || p.isFull() {
		return p.settle()
	}
	return nil
}

// gather offers the members from p.from on, up to a band time if there is a Band. If
// it stops for lack of room it leaves the next member in p.from.
func (p *prober) gather(high int64) (more bool) {
	change := p.current()
	key := p.key(change.key)
	for member, value := range p.Map(key, p.other.input).Ascend(p.from) {
		switch {
		case p.other.bandTime >= 0 && orderedAt(member) > high:
			return false
		case p.isFull():
			p.from = append(p.from[:0], member...)
			return true
		case p.isStale(change, value):
			p.stale.add(key, member)
		default:
			p.offer(change, p.find(change.key, member, value))
		}
	}
	return false
}

// isStale reports whether a stored row has expired for a change. What has been paired
// with an updating row is taken back, however old.
func (p *prober) isStale(change *probe, value []byte) bool {
	other := p.other
	return other.expiresExactly() && (change.weight > 0 || !other.updating) && other.Expiry.Policy.Due(loadInt(value)) <= change.seen
}

func (p *prober) find(key int32, member, value []byte) (place int32) {
	p.found = append(p.found, candidate{member: member, value: value, key: key, decoded: noRow, keyBytes: len(p.key(key).Bytes)})
	return int32(len(p.found) - 1)
}

func (p *prober) offer(change *probe, place int32) {
	p.candidates = append(p.candidates, place)
	p.candidateBytes += len(p.found[place].value)
	change.end = int32(len(p.candidates))
}

func (p *prober) isFull() bool {
	if p.firstSuffices && p.condition == nil && len(p.candidates) > 0 {
		return true
	}
	return max(len(p.candidates)+p.stale.len(), len(p.found)/2) >= maxCandidates || p.candidateBytes >= batch.TargetBytes
}

func (p *prober) isSatisfied() bool { return p.firstSuffices && p.current().matches > 0 }

// test returns, for each candidate, whether the condition holds, or nil if all match.
func (p *prober) test() ([]int64, error) {
	n := len(p.candidates)
	if p.condition == nil || n == 0 {
		return nil, nil
	}
	p.heads = clearVectors(p.heads, p.other.types)
	for i := range p.found {
		p.other.head.decode(p.heads, p.key(p.found[i].key).Bytes, p.found[i].value[p.other.rowAt:])
	}
	pairs := &batch.Batch{Len: n, Columns: make([]batch.Vector, len(p.condition.columns))}
	for c := range p.heads {
		if p.heads[c].Len() > 0 {
			pairs.Columns[p.other.offset+c] = p.heads[c].Take(p.candidates)
		}
	}
	rows := p.pairedRows[:0]
	for i := range p.probes {
		for change := &p.probes[i]; len(rows) < int(change.end); {
			rows = append(rows, change.row)
		}
	}
	p.pairedRows = rows
	for _, c := range p.own.tested {
		pairs.Columns[p.own.offset+c] = p.in.Columns[c].Take(rows)
	}
	if p.in.Weights != nil {
		pairs.Weights = (&batch.Batch{Weights: p.in.Weights}).Take(rows).Weights
	}
	return p.condition.passes(pairs)
}
