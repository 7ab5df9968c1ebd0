package exec

import (
	"slices"

	"ebb/internal/batch"
	"ebb/planner/plan"
	"ebb/state"
	"ebb/ttl"
)

// Under ttl_granularity = 'entry' each DISTINCT value and collected row has a timer,
// filed under its stamp, with | length: varint | the group's key | the member's key |.
// The group's other results do not change when one expires.

// agesMembers reports whether members expire one by one.
func (a *aggregate) agesMembers() bool {
	policy := a.expiry.Policy
	return policy.PerEntry && policy.Micros != 0 && slices.ContainsFunc(a.set.calls, func(c accumulator) bool { return c.ages() })
}

// ageing returns how the members age of whichever group key names, or nil.
func (a *aggregate) ageing(w *keyedWork, key *state.Key) *memberAgeing {
	if !a.agesMembers() {
		return nil
	}
	var payload []byte
	return &memberAgeing{policy: a.expiry.Policy, file: func(stamp int64, member []byte) {
		payload = append(appendSized(payload[:0], key.Bytes), member...)
		w.Timers(queueMembers).Add(stamp, payload)
	}}
}

func (a *aggregate) nextMemberDue(group int) int64 {
	return a.expiry.Policy.Due(a.table.NextTimer(group, queueMembers))
}

func (a *aggregate) nextDue() int64 {
	due := ttl.Never
	if a.agesMembers() && a.expiry.EventTime == nil {
		for group := range state.KeyGroups {
			due = min(due, a.nextMemberDue(group))
		}
	}
	return due
}

// expireMembers removes the members that are due when the step ends, but for
// those of groups that are due as a whole.
func (a *aggregate) expireMembers() error {
	if !a.agesMembers() {
		return nil
	}
	now, policy := a.expiryNow(a.after), a.expiry.Policy
	groups, rows := a.dueGroups(now, a.nextMemberDue)
	return a.inGroups(groups, rows, func(w *keyedWork) error {
		r := a.borrow(w)
		defer aggregateRuns.Put(r)
		var key state.Key
		r.accumulation.ageing, r.accumulation.now = a.ageing(w, &key), now
		return popDue(w.Group, queueMembers, now-policy.Micros, func(filed int64, payload state.Key) error {
			group, member := cutSized(payload.Bytes)
			key = state.NewKey(group)
			e := w.Edit(key)
			if e == nil || policy.Due(e.Stamp()) <= now {
				return nil
			}
			head := r.open(key, e)
			touch := func() {
				if !e.Marked() && loadInt(w.value(e)) != notShown {
					a.touch(w, key, e, w.value(e))
				}
			}
			if r.accumulation.expireMember(member, filed, touch) {
				w.expired++
				r.store(key, head)
			}
			return nil
		})
	})
}

func (a *aggregate) setExpiry(_ int, expiry plan.Expiry) error {
	aged := a.agesMembers()
	if err := a.keyed.setExpiry(expiry); err != nil || aged == a.agesMembers() {
		return err
	}
	groups, err := a.table.Snapshot()
	if err != nil {
		return err
	}
	defer groups.Close()
	return a.inGroups(allGroups, busyRows, func(w *keyedWork) error {
		if w.Timers(queueMembers).Clear(); aged {
			return nil
		}
		return a.fileMembers(w, groups)
	})
}

// fileMembers sets a timer for each member in a key group.
func (a *aggregate) fileMembers(w *keyedWork, groups *state.Snapshot) error {
	var key state.Key
	acc, filed := accumulation{ageing: a.ageing(w, &key)}, 0
	return groups.Scan(w.group, func(r state.Record) error {
		key = state.NewKey(r.Key)
		acc.open(a.set, nil, w.Map(key, 0), nil)
		for member := range acc.members.Ascend(nil) {
			if acc.callOf(member).ages() {
				acc.fileMember(member)
			}
			if filed++; filed%batch.TargetRows == 0 {
				if err := w.Breathe(); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
