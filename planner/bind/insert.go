package bind

import (
	"slices"

	"ebb/internal/catalog"
	"ebb/internal/expr"
	"ebb/planner/logical"
	"ebb/sql"
	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

// freeWork is what each value of an INSERT may cost without counting, so that
// a long list of casts and parameters is bounded by its text alone.
const freeWork = 8

// verbsOfViews are the writes that PostgreSQL passes on from a simple view to its table.
var verbsOfViews = []string{"insert into", "update", "delete from"}

// Writable finds a stream or table that the verb, such as "insert into", can write to.
func (b *Binder) Writable(verb string, name sql.Name, streamsToo bool) (*catalog.Relation, error) {
	r, err := b.Relation(name)
	switch {
	case err != nil:
		return nil, err
	case r.TakesJobs():
		return nil, sqlerr.New(sqlerr.WrongObjectType, `cannot %s "%s", whose connector is %s`, verb, r.Name, r.Options.Connector).
			WithHint("Only INSERT in the Flink dialect writes to it.")
	case r.Kind == catalog.Stream && !streamsToo:
		return nil, sqlerr.New(sqlerr.WrongObjectType, `cannot %s stream "%s"`, verb, r.Name).
			WithDetail("A stream is append-only.").WithHint("Keep rows that change in a table.")
	case r.Kind == catalog.View && !r.IsSystem() && slices.Contains(verbsOfViews, verb):
		return nil, unsupported(name, `writing through view "%s"`, r.Name).WithHint("Write to the table that it reads.")
	case r.Kind != catalog.Stream && r.Kind != catalog.Table:
		return nil, sqlerr.New(sqlerr.WrongObjectType, `cannot %s %s "%s"`, verb, r.Kind, r.Name)
	}
	return r, nil
}

// Places returns the places of the named columns of r or, for nil, of all that can be written.
func Places(r *catalog.Relation, names []sql.Ident) ([]int, error) {
	var places []int
	for i, c := range r.Columns {
		if names == nil && !c.Hidden && c.Generated == nil {
			places = append(places, i)
		}
	}
	for _, name := range names {
		place, err := placeOf(r, name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(places, place) {
			return nil, fail(name, sqlerr.DuplicateColumn, `column "%s" specified more than once`, name.Name)
		}
		places = append(places, place)
	}
	return places, nil
}

func placeOf(r *catalog.Relation, name sql.Ident) (int, error) {
	place := slices.IndexFunc(r.Columns, func(c catalog.Column) bool { return !c.Hidden && c.Name == name.Name })
	if place < 0 {
		return 0, fail(name, sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name.Name, r.Name)
	}
	if r.Columns[place].Generated != nil {
		return 0, fail(name, sqlerr.GeneratedAlways, `column "%s" is computed, and cannot be written`, name.Name)
	}
	return place, nil
}

// WholeRow returns a value for each visible column of r: one of values for those
// at the given places, and the default for the others.
func WholeRow(r *catalog.Relation, places []int, values []*expr.Expr) []*expr.Expr {
	row := make([]*expr.Expr, 0, len(r.Columns))
	for i, c := range r.Columns {
		if given := slices.Index(places, i); given >= 0 {
			row = append(row, values[given])
		} else if !c.Hidden {
			row = append(row, defaultOf(c))
		}
	}
	return withComputed(r, row)
}

// withComputed fills in the computed columns of a row of r.
func withComputed(r *catalog.Relation, row []*expr.Expr) []*expr.Expr {
	for i := range row {
		if generated := r.Columns[i].Generated; generated != nil {
			row[i] = generated.Substitute(row)
		}
	}
	return row
}

func defaultOf(c catalog.Column) *expr.Expr {
	if c.Sequence != nil {
		return logical.Must(expr.NextValue(c.Sequence.ID, c.Type))
	}
	if c.Default != nil {
		return c.Default
	}
	return expr.Null(c.Type)
}

// assign converts a value for a column. Kind names the value in errors.
func assign(e *expr.Expr, where sql.Pos, column types.Column, kind string) (*expr.Expr, error) {
	if !expr.CanCoerce(e.Type, column.Type, expr.Assignment) {
		return nil, fail(where, sqlerr.DatatypeMismatch, `column "%s" is of type %s but %s is of type %s`, column.Name, column.Type.Base(), kind, e.Type.Base()).
			WithHint("You will need to rewrite or cast the expression.")
	}
	e, err := expr.Coerce(e, column.Type, expr.Assignment)
	return e, at(where, err)
}

// assigned binds the new value of a column.
func (b *Binder) assigned(written sql.Expr, column catalog.Column, s *scope) (*expr.Expr, error) {
	if _, ok := written.(*sql.Default); ok {
		return defaultOf(column), nil
	}
	e, err := b.scalar(written, s)
	if err != nil {
		return nil, err
	}
	if e, err = assign(e, startOf(written), column.Column, "expression"); err != nil {
		return nil, err
	}
	return b.fold(e)
}

// Insert binds the rows to insert into r, with a field for each visible column.
func (b *Binder) Insert(r *catalog.Relation, insert *sql.Insert) (Rows, error) {
	places, err := Places(r, insert.Columns)
	if err != nil {
		return Rows{}, err
	}
	outer, err := b.with(insert.With, nil)
	if err != nil {
		return Rows{}, err
	}
	var given result
	if q := insert.Source; q == nil {
		given.node = b.Graph.Unit()
	} else if values, ok := q.Body.(*sql.Values); ok && q.With == nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil {
		given, err = b.insertValues(r, places, insert, values, outer)
	} else {
		given, err = b.insertQuery(r, places, insert, outer)
	}
	if err == nil {
		err = checkIdentities(r, insert, places[:len(given.values)])
	}
	if err != nil {
		return Rows{}, err
	}
	whole := result{node: given.node, values: WholeRow(r, places[:len(given.values)], given.values)}
	for _, c := range r.Columns[:len(whole.values)] {
		whole.names = append(whole.names, c.Name)
	}
	return b.computed(whole), nil
}

func checkWidth(insert *sql.Insert, given, wanted int) error {
	if given > wanted {
		return sqlerr.New(sqlerr.SyntaxError, "INSERT has more expressions than target columns")
	}
	if given < len(insert.Columns) {
		return fail(insert.Columns[given], sqlerr.SyntaxError, "INSERT has more target columns than expressions")
	}
	return nil
}

func (b *Binder) insertQuery(r *catalog.Relation, places []int, insert *sql.Insert, outer *scope) (result, error) {
	given, err := b.query(insert.Source, outer)
	if err == nil {
		err = at(given.position(len(places)), checkWidth(insert, len(given.values), len(places)))
	}
	for i := 0; err == nil && i < len(given.values); i++ {
		given.values[i], err = assign(given.values[i], given.position(i), r.Columns[places[i]].Column, "expression")
	}
	return given, err
}

func (b *Binder) insertValues(r *catalog.Relation, places []int, insert *sql.Insert, written *sql.Values, outer *scope) (result, error) {
	width := len(written.Rows[0])
	if err := checkWidth(insert, width, len(places)); err != nil {
		return result{}, at(written.Rows[0][min(len(places), width-1)], err)
	}
	names, readers := make([]string, width), make([]literalReader, width)
	for i := range readers {
		names[i], readers[i] = r.Columns[places[i]].Name, b.newLiteralReader(r.Columns[places[i]].Type)
	}
	v := newValuesRows(len(written.Rows), outer)
	v.scope.sets = len(written.Rows) == 1
	// A load of many rows is mostly literals, which share two allocations.
	cells, constants := make([]*expr.Expr, width*len(written.Rows)), make([]expr.Expr, width*len(written.Rows))
	for _, row := range written.Rows {
		for i, e := range row {
			if cells[i] = &constants[i]; readers[i].read(e, cells[i]) {
				continue
			}
			b.work -= freeWork
			var err error
			if cells[i], err = b.assigned(e, r.Columns[places[i]], v.scope); err != nil {
				return result{}, err
			}
		}
		v.add(cells[:width:width])
		cells, constants = cells[width:], constants[width:]
	}
	return b.buildValues(v, names)
}
