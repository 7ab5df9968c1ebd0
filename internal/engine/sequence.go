package engine

import (
	"slices"

	"ebb/internal/catalog"
	"ebb/internal/engine/database"
	"ebb/internal/engine/ledger"
	"ebb/sql/sqlerr"
)

// drawn is what sequences have given a session.
type drawn struct {
	by   map[catalog.ID]*drawing
	last *drawing
}

type drawing struct {
	name    string
	counter *database.Counter
	// checked is the catalog in which the session was found to have the right to draw.
	checked *catalog.Catalog
	value   int64
	given   bool
}

// drawing needs s.changing.
func (s *session) drawing(id catalog.ID) (*drawing, error) {
	c, d := s.searching.seen, s.drawn.by[id]
	if d != nil && d.checked == c {
		return d, nil
	}
	for r, sequence := range c.Sequences() {
		if sequence.ID != id {
			continue
		}
		if s.txn.Role != 0 && c.Held(s.txn.Role, catalog.RelationObject(r.ID))&(catalog.Insert|catalog.Update) == 0 {
			return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for sequence %s", sequence.Name)
		}
		if s.drawn.by == nil {
			s.drawn.by = map[catalog.ID]*drawing{}
		}
		if d == nil {
			d = &drawing{counter: s.db.Counter(sequence)}
		}
		s.drawn.by[id], d.checked, d.name = d, c, sequence.Name
		return d, nil
	}
	if r := c.Get(id); r != nil {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a sequence", r.Name)
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, "sequence with OID %d does not exist", id)
}

func (f functions) NextValue(sequence catalog.ID) (int64, error) {
	s := f.session
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.settings.readOnly() {
		return 0, readOnlyError("nextval()")
	}
	d, err := s.drawing(sequence)
	if err != nil {
		return 0, err
	}
	value, err := d.counter.Next()
	if err == nil {
		d.value, d.given, s.drawn.last = value, true, d
	}
	return value, err
}

func (f functions) SetValue(sequence catalog.ID, value int64, given bool) error {
	s := f.session
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.settings.readOnly() {
		return readOnlyError("setval()")
	}
	d, err := s.drawing(sequence)
	if err != nil {
		return err
	}
	for r, other := range s.searching.seen.Sequences() {
		if other.ID == sequence && s.txn.Role != 0 && !s.searching.seen.May(s.txn.Role, catalog.RelationObject(r.ID), catalog.Update) {
			return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for sequence %s", d.name)
		}
	}
	if err = d.counter.Set(ledger.Position{Value: value, Given: given}); err == nil && given {
		d.value, d.given = value, true
	}
	return err
}

func (f functions) CurrentValue(sequence catalog.ID) (int64, error) {
	s := f.session
	s.changing.Lock()
	defer s.changing.Unlock()
	if sequence == 0 {
		if s.drawn.last == nil {
			return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
		}
		return s.drawn.last.value, nil
	}
	d, err := s.drawing(sequence)
	if err != nil {
		return 0, err
	}
	if !d.given {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "currval of sequence %q is not yet defined in this session", d.name)
	}
	return d.value, nil
}

func hasSequence(r *catalog.Relation) bool {
	return slices.ContainsFunc(r.Columns, func(c catalog.Column) bool { return c.Sequence != nil })
}

// drawsFromSession reports whether rows for r must be made one batch at a time: each draws the
// next number from a sequence, or changes the session in some other way.
func drawsFromSession(r *catalog.Relation) bool {
	return hasSequence(r) ||
		slices.ContainsFunc(r.Columns, func(c catalog.Column) bool { return c.Default.ChangesSession() }) ||
		slices.ContainsFunc(r.Checks, func(c catalog.Check) bool { return c.Condition.ChangesSession() })
}
