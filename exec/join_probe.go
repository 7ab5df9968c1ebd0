package exec

import (
	"slices"
	"sync"

	"ebb/internal/batch"
	"ebb/state"
	"ebb/ttl"
)

// prober carries changes to one input through a key group. It gathers the rows
// that they may match, so as to test many pairs at once, and then settles each
// change in order. Gathering reads the other input's maps alone, and nothing is
// removed from those while a candidate points into them.
type prober struct {
	*joinWork
	own, other *joinSide
	// stepwise settles each change before the next one gathers.
	stepwise bool
	// firstSuffices says that a row need not look past its first match.
	firstSuffices bool
	// exact, if set, holds the member that each row takes back.
	exact *state.Keys
	// replaced is the last row to be taken back, if rows have a fixed lifetime.
	replaced replacedRow

	in *dealt
	// barren says that no row of the run can have a match.
	barren bool
	// writer numbers the keys that have come. notes has what is known of each, and
	// runKeys the number of each row's.
	writer, sorter  sideWriter
	notes           []keyNote
	runKeys, unseen []int32

	// round counts the times that changes have been settled, which empties what follows.
	round  int32
	probes []probe
	// found has the other input's rows that have been read, and candidates the places
	// there of those that each change may match, of candidateBytes in all.
	found          []candidate
	candidates     []int32
	candidateBytes int
	// stale lists the other input's rows that were found expired, and spent those
	// that can have no further effect.
	stale, spent rowRefs

	joined              joinedRows
	heads               []batch.Vector
	pairedRows          []int32
	from, member, value []byte
	warmed              byte
}

// keyNote saves the rows of one key from repeating each other's work.
type keyNote struct {
	// The other input's rows are found[first:end] in this round, unless they are many.
	round, first, end int32
	many              bool
	// witnessed says that the input's witness has been stored.
	witnessed bool
}

// probe is a change on its way through the join.
type probe struct {
	row, key int32
	// end is where its candidates end, and gathered says that no more will come.
	end      int32
	matches  uint32
	weight   int8
	gathered bool
	begun    bool
	// ignored marks the taking back of a row that has been forgotten.
	ignored bool
	// alone says that no other live row of the input has this key. It is known
	// only if there is no condition and something depends on it.
	alone bool
	// stamp is what the row is stored with, and seen the time at which it finds
	// the other input's rows.
	stamp, seen int64
	// position and shownAt are those that a row which is taken back was stored with.
	position, shownAt int64
}

var probers = sync.Pool{New: func() any { return new(prober) }}

// probe calls work with a prober for one input, and completes what that has put off.
func (w *joinWork) probe(own *joinSide, work func(*prober) error) error {
	p, _ := probers.Get().(*prober)
	other := w.other(own)
	renews := other.Expiry.Policy.Update == ttl.OnReadAndWrite
	p.joinWork, p.own, p.other = w, own, other
	p.stepwise = w.condition == nil && (own.updating || !w.pairs) || renews && other.Expiry.EventTime != nil
	// In a Flow, which pairs are rejected must not depend on where a test ends.
	p.firstSuffices = !w.pairs && own.solo && !renews && (w.condition == nil || w.once())
	p.writer.joinWork, p.writer.side, p.sorter.joinWork = w, own, w
	p.joined.reset(other.types)
	p.forgetKeys()
	if err := work(p); err != nil {
		return err
	}
	if err := p.catchUp(); err != nil {
		return err
	}
	p.joinWork, p.writer.joinWork, p.sorter.joinWork, p.in, p.exact, p.replaced = nil, nil, nil, nil, nil, replacedRow{}
	probers.Put(p)
	return nil
}

// catchUp puts out and stores all that the settled changes call for.
func (p *prober) catchUp() error {
	if err := p.buildOutput(); err != nil {
		return err
	}
	return p.writer.store(&p.sorter)
}

func (p *prober) key(number int32) state.Key { return p.writer.keys.At(int(number)) }

func (p *prober) forgetKeys() {
	p.writer.keys.Reset()
	p.notes, p.round = p.notes[:0], 1
}

// run carries some rows of in through the join.
func (p *prober) run(in *dealt, rows []int32) error {
	p.in = in
	err := p.prepare(rows)
	for i := 0; i < len(rows) && err == nil; i++ {
		if in.Weights != nil && i+1 < len(rows) && p.runKeys[i] == p.runKeys[i+1] && p.isUpdate(rows[i], rows[i+1]) {
			err = p.update(rows[i], rows[i+1], p.runKeys[i])
			i++
		} else {
			err = p.take(rows[i], p.runKeys[i])
		}
	}
	if err == nil {
		err = p.settle()
	}
	if p.endSource(); err == nil && p.writer.isFull() {
		err = p.writer.store(&p.sorter)
		p.forgetKeys()
	}
	return err
}

// prepare numbers the keys of a run, and fetches the maps of those that are new.
func (p *prober) prepare(rows []int32) error {
	keys := &p.writer.keys
	if p.held == nil {
		p.warmed = warm(p.in.Columns, rows) + p.in.keys.Warm(rows)
	}
	p.runKeys, p.unseen = slices.Grow(p.runKeys[:0], len(rows))[:len(rows)], p.unseen[:0]
	for i, row := range rows {
		key := keys.Place(p.in.keys.At(int(row)))
		if p.runKeys[i] = key; int(key) == len(p.notes) {
			p.notes, p.unseen = append(p.notes, keyNote{}), append(p.unseen, key)
		}
	}
	if p.barren = p.once() && p.own.input == rightSide; p.held != nil {
		return nil
	}
	if p.own.Retire != nil {
		low, high := p.own.reachOfRun(p.in, rows)
		if p.barren = high < p.Timers(p.other.input).Next(); !p.barren {
			if err := p.sorter.sortIntake(p.other, low, unlimited); err != nil {
				return err
			}
		}
	}
	if !p.barren {
		p.PrefetchMaps(p.other.input, &keys.Keys, p.unseen)
	}
	if !p.own.appends() {
		p.PrefetchMaps(p.own.input, &keys.Keys, p.unseen)
	}
	return nil
}

func (p *prober) take(row, key int32) error {
	in, own := p.in, p.own
	if p.notes[key].witnessed {
		return nil
	}
	p.probes = append(p.probes, probe{
		row: row, key: key, weight: int8(in.Weight(int(row))), end: int32(len(p.candidates)),
		stamp: p.now[own.input], seen: p.now[p.other.input],
	})
	change := p.current()
	if own.Expiry.EventTime != nil || in.clears != nil {
		if counts, err := p.admit(change); !counts || err != nil {
			return err
		}
	} else if own.witness && p.other.Expiry.Policy.Update != ttl.OnReadAndWrite {
		p.notes[key].witnessed = own.canMatch(in, row) // a second would have the same stamp
	}
	if p.stepwise {
		p.begin(change)
	}
	if p.needsWalk(change) && own.canMatch(in, row) {
		if err := p.walk(); err != nil {
			return err
		}
	}
	if passing := p.other.passing[p.group]; passing != nil && own.canMatch(in, row) {
		if err := p.walkHeld(passing); err != nil {
			return err
		}
	}
	if p.current().gathered = true; p.stepwise {
		return p.settle()
	}
	return nil
}

// current returns the change that is gathering. Settling moves it.
func (p *prober) current() *probe { return &p.probes[len(p.probes)-1] }

// admit gives the newest change its event times, or drops it if it does not count.
func (p *prober) admit(change *probe) (counts bool, err error) {
	in, row, expiry := p.in, change.row, &p.own.Expiry
	stamp, now := p.timesBy(expiry.EventTime, change.stamp, in, row)
	change.stamp = stamp
	if change.weight > 0 && expiry.EventTime != nil && p.other.Expiry.EventTime != nil {
		_, change.seen = p.timesBy(expiry.EventTime, change.seen, in, row)
	}
	clears := in.clears != nil && in.clears[row] != 0
	late := change.weight > 0 && in.late != nil && expiry.Policy.Micros != 0 && expiry.Policy.Due(stamp) <= now
	if !clears && !late {
		return true, nil
	}
	key, added := change.key, change.weight > 0
	p.probes = p.probes[:len(p.probes)-1]
	if !clears {
		in.late[row] = true
	} else if added {
		err = p.clear(key)
	}
	return false, err
}

// needsWalk reports whether a change has to look at the other input's rows.
func (p *prober) needsWalk(change *probe) bool {
	switch {
	case change.ignored, p.barren:
		return false
	case p.pairs:
		return true
	case p.own.solo:
		return change.weight > 0
	}
	return p.condition != nil || change.alone || change.weight > 0 && p.other.Expiry.Policy.Update == ttl.OnReadAndWrite
}
