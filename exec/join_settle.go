package exec

import (
	"errors"

	"ebb/sql/types"
	"ebb/state"
	"ebb/ttl"
)

// settle applies the changes that are waiting to their candidates, in order. A
// change that is still gathering stays.
func (p *prober) settle() error {
	passes, err := p.test()
	next := int32(0)
	for i := 0; i < len(p.probes) && err == nil; i++ {
		change := &p.probes[i]
		if !change.begun && change.weight < 0 {
			p.begin(change)
		}
		for ; next < change.end && err == nil; next++ {
			if !change.ignored && (passes == nil || passes[next] != 0) {
				err = p.match(change, &p.found[p.candidates[next]])
			}
		}
		if change.gathered && !change.ignored && err == nil {
			err = p.finish(change)
		}
	}
	if err != nil {
		return err
	}
	handled := len(p.candidates)
	if len(p.probes) > 0 && !p.current().gathered {
		p.probes = append(p.probes[:0], *p.current())
		p.probes[0].end = 0
	} else {
		p.probes = p.probes[:0]
	}
	clear(p.found)
	p.found, p.candidates, p.candidateBytes = p.found[:0], p.candidates[:0], 0
	p.round++
	if p.spent.len()+p.stale.len() == 0 {
		return p.handled(handled)
	}
	if p.removeAll(p.other, &p.spent); p.other.updating {
		// Its rows are about to take back their pairs.
		if err := p.catchUp(); err != nil {
			return err
		}
	}
	return errors.Join(p.forget(p.other, &p.stale), p.handled(handled))
}

// begin removes the row that a change takes back.
func (p *prober) begin(change *probe) {
	change.begun = true
	if change.weight < 0 {
		p.unstore(change)
	}
	if p.other.solo && p.condition == nil && (change.weight < 0 || !p.pairs) && !p.once() {
		change.alone = !p.anyAlive(p.own, p.key(change.key))
	}
}

func (p *prober) unstore(change *probe) {
	own := p.own
	value, found := p.findStored(p.key(change.key), change.row)
	if change.ignored = !found; change.ignored {
		return
	}
	change.position = own.position(value)
	if own.solo {
		change.matches, change.shownAt = own.matches(value), own.shownAt(value)
	}
	if own.Expiry.Policy.Update == ttl.OnCreate {
		p.replaced = replacedRow{p.in, change.row, loadInt(value)}
	}
	p.remove(own, p.key(change.key), p.member)
}

// findStored returns the value of the row that a change takes back, and leaves
// its member in p.member.
func (p *prober) findStored(key state.Key, row int32) (value []byte, found bool) {
	own, rows := p.own, p.Map(key, p.own.input)
	var member []byte
	if p.exact != nil {
		member = p.exact.At(int(row)).Bytes
	} else {
		p.value = own.appendValue(p.value[:0], p.in, row)
		p.member = own.appendPrefix(p.member[:0], p.in, row, p.value)
		if member, found = closestBorn(rows, &p.member, p.in.Born[row], p.mayHaveForgotten(own)); !found {
			return nil, false
		}
	}
	p.member = append(p.member[:0], member...)
	return rows.Get(p.member)
}

// match does all that follows from a change meeting a row. That row's solo form
// never stands beside one of its pairs.
func (p *prober) match(change *probe, with *candidate) error {
	if change.weight < 0 {
		if err := p.putOutPair(change, with); err != nil {
			return err
		}
		return p.recount(change, with)
	}
	change.matches++
	if p.other.Expiry.Policy.Update == ttl.OnReadAndWrite {
		p.renew(change, with)
	}
	if err := p.recount(change, with); err != nil {
		return err
	}
	return p.putOutPair(change, with)
}

// renew counts a match as a read of a stored row.
func (p *prober) renew(change *probe, with *candidate) {
	stamp := p.now[p.other.input]
	if p.other.Expiry.EventTime != nil && p.own.Expiry.EventTime != nil {
		stamp = change.stamp
	}
	if stamp > loadInt(with.value) {
		with.value, _ = p.Map(p.key(change.key), p.other.input).Edit(with.member)
		storeInt(with.value, stamp)
	}
}

func (p *prober) putOutPair(change *probe, with *candidate) error {
	switch {
	case !p.pairs:
		return nil
	case change.weight > 0:
		return p.putOut(change, with, +1, p.step.Position)
	}
	return p.putOut(change, with, -1, max(change.position, p.other.position(with.value)))
}

// recount notes that a stored row has gained or lost a match, and changes its solo
// form if that was its first or its last.
func (p *prober) recount(change *probe, with *candidate) error {
	side, gains := p.other, change.weight > 0
	if !side.solo || !side.counted && (gains && side.matches(with.value) > 0 || !gains && !change.alone) {
		return nil
	}
	value, _ := p.Map(p.key(change.key), side.input).Edit(with.member)
	with.value = value
	before, after := side.matches(value), uint32(max(change.weight, 0))
	if side.counted {
		after = before + uint32(change.weight)
	}
	if side.setMatches(value, after); (before > 0) == (after > 0) || p.once() {
		return nil
	}
	if gains && p.matchIsFinal() {
		p.spent.add(p.key(change.key), with.member)
	}
	shownAt := side.shownAt(value)
	side.setShownAt(value, p.step.Position)
	if err := p.putOutSolo(nil, with, !gains, -1, shownAt); err != nil {
		return err
	}
	return p.putOutSolo(nil, with, gains, +1, p.step.Position)
}

// matchIsFinal reports whether nothing can happen to a left row once it has a match.
func (j *join) matchIsFinal() bool {
	return !j.pairs && !j.sides[leftSide].updating && !j.sides[rightSide].updating
}

// finish stores a row that has met all its candidates, if anything may need it,
// and sees to its solo form.
func (p *prober) finish(change *probe) error {
	own, matched, born := p.own, change.matches > 0, change.shownAt
	shown := own.solo && p.shows(matched)
	if change.weight > 0 {
		var stored bool
		switch born = p.step.Position; {
		case !own.canMatch(p.in, change.row):
			stored = shown && own.updating
		case p.once():
			stored = own.input == rightSide
			shown = shown && !stored // until the left input has ended
		default:
			stored = !matched || !own.solo || !p.matchIsFinal()
		}
		if stored && !p.holdPassing(change.row) {
			p.store(change)
		}
	}
	if !shown {
		return nil
	}
	return p.putOutSolo(change, nil, matched, change.weight, born)
}

func (p *prober) store(change *probe) {
	own := p.own
	if own.appends() {
		values := p.writer.start(change.key)
		grown := own.appendValue(values, p.in, change.row)
		p.fillHeader(grown[len(values):], change)
		p.writer.add(change.key, own.retireTime(p.in, change.row), grown)
		return
	}
	key := p.key(change.key)
	if p.replaced.precedes(p.in, change.row, key) {
		change.stamp = p.replaced.stamp
	}
	p.value = own.appendValue(p.value[:0], p.in, change.row)
	p.fillHeader(p.value, change)
	p.put(key, change.row)
}

// fillHeader writes all that comes before the columns in a new row's value.
func (p *prober) fillHeader(value []byte, change *probe) {
	own := p.own
	if storeInt(value, change.stamp); own.matchesAt > joinPositionAt {
		storeInt(value[joinPositionAt:], p.step.Position)
	}
	if own.solo {
		own.setMatches(value, change.matches)
		own.setShownAt(value, p.step.Position)
	}
}

// put stores p.value, which is that of a witness or of a row of an updating input.
func (p *prober) put(key state.Key, row int32) {
	own, rows, stamp := p.own, p.Map(key, p.own.input), loadInt(p.value)
	p.member = own.appendPrefix(p.member[:0], p.in, row, p.value)
	if own.updating {
		p.member = types.AppendWordKey(appendOrdered(p.member, p.position(p.in.Batch, row)), int64(rows.Serial()))
	} else if old, found := rows.Get(nil); found && loadInt(old) >= stamp {
		return
	}
	if own.Retire != nil {
		p.fileToRetire(own, key, own.retireTime(p.in, row))
	}
	if rows.Put(p.member, p.value) && own.Expiry.Policy.Micros != 0 {
		p.fileToExpire(own, key.Bytes, p.member, stamp)
	}
}
