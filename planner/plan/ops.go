package plan

import (
	"strings"

	"ebb/internal/catalog"
	"ebb/internal/expr"
	"ebb/sql/types"
	"ebb/window"
)

// Part is which rows of a relation a Scan reads.
type Part string

// The parts of a relation.
const (
	Rows     Part = ""
	LateRows Part = "late_rows" // the relation's LateColumns
	State    Part = "state"     // StateColumns
)

// StateColumns are the columns of ebb_state.
var StateColumns = []types.Column{
	{Name: "operator", Type: types.Text},
	{Name: "key", Type: types.JSONB},
	{Name: "value", Type: types.JSONB},
	{Name: "touched_at", Type: types.TimestampTZ},
	{Name: "expires_at", Type: types.TimestampTZ},
}

// CommitTime is, among a Scan's columns, the time of each stream row's commit.
// Only a query that runs once uses it; a continuous one reads the step's time.
const CommitTime = -1

// Scan reads a relation: its present rows if the query runs once, else its changes.
type Scan struct {
	Relation catalog.ID `json:"relation"`
	Part     Part       `json:"part,omitempty"`
	// Columns lists the relation's columns that make up the output.
	Columns []int `json:"columns"`
	// OnlyIfLate lists those of Columns that nothing but LATE_ROWS needs. While
	// no row is behind the watermark they may arrive as zero Vectors.
	OnlyIfLate []int `json:"only_if_late,omitempty"`
	// Lookup, in a query that runs once, limits the scan to the rows whose
	// relation Key equals one of these tuples. They use no columns and have the
	// key's types. A tuple with a NULL matches nothing, and one that is repeated
	// counts once. For a key of one column, a lone array stands for its elements.
	Lookup [][]*expr.Expr `json:"lookup,omitempty"`
	// Search, in a query that runs once, lets the scan leave out what an index does not find.
	Search *IndexSearch `json:"-"`
	// KeyTexts, in a scan of State, lets it leave out entries whose keys lack these pairs
	// of a column's name and its text.
	KeyTexts [][]*expr.Expr `json:"-"`
	// Grows, in a continuous query, says that the rows read can pile up for ever.
	Grows bool `json:"grows,omitempty"`
	// RowID and Missing let a continuous query read rows that have more or fewer columns than
	// it was planned for. RowID is the place that a table's row id had, and Missing holds the
	// value of older rows in each column that has been added.
	RowID   *int                `json:"row_id,omitempty"`
	Missing map[int]types.Value `json:"missing,omitempty"`
}

// IndexSearch finds the rows whose first Columns equal one of some tuples, given as in
// Scan.Lookup, and whose next is from Low to High. Each of the three may be nil.
type IndexSearch struct {
	Index     catalog.ID
	Name      string
	Columns   []int
	Equal     [][]*expr.Expr
	Low, High *expr.Expr
}

// Values yields fixed rows, once.
type Values struct {
	Rows [][]*expr.Expr `json:"rows"`
}

// Project computes each output column from an input row.
type Project struct {
	Exprs []*expr.Expr `json:"exprs"`
}

// Filter passes the rows for which Condition is true.
type Filter struct {
	Condition *expr.Expr `json:"condition"`
}

// Union passes on the rows of all its inputs.
type Union struct{}

// Expand calls set-returning functions for each input row, in step, and
// appends their columns; the shorter ones are padded with NULL.
type Expand struct {
	Calls []*expr.Expr `json:"calls"`
	// Ordinality appends a bigint that counts from 1.
	Ordinality bool `json:"ordinality,omitempty"`
	// Outer yields one row of NULLs where the calls yield none.
	Outer bool `json:"outer,omitempty"`
}

// Window repeats each row for each fixed window that it lies in, and appends
// window_start and window_end. A row with a NULL time lies in none.
type Window struct {
	Time int         `json:"time"`
	Spec window.Spec `json:"spec"`
	// Open, if set, leaves out each window that ends at or before it. A row
	// with no window left is late.
	Open *window.Watermark `json:"open,omitempty"`
	Late Late              `json:"late,omitempty"`
	// Sliced yields each row once, and leaves repeating it to an Aggregate's Spread.
	// Both bounds then hold the start of its slice: the times that share its windows.
	Sliced bool `json:"sliced,omitempty"`
}

// Spread has an Aggregate count each row of a Sliced Window in all of its windows.
// It can sum a slice's rows up first, so that overlapping windows share that work.
type Spread struct {
	Spec window.Spec       `json:"spec"`
	Open *window.Watermark `json:"open,omitempty"`
	// Starts and Ends list the input's key columns that stand for each bound.
	Starts []int `json:"starts,omitempty"`
	Ends   []int `json:"ends,omitempty"`
}

// DropLate passes the rows whose Column is NULL or has reached the watermark.
// The others are late.
type DropLate struct {
	Clock
	Late Late `json:"late"`
}

// AggregateCall is an aggregate over the input's columns.
type AggregateCall struct {
	// Name and the types of Args pick the function.
	Name string `json:"name"`
	// Args are columns. For percentile_cont and percentile_disc they are the
	// ordered value and the fraction.
	Args     []int     `json:"args,omitempty"`
	Distinct bool      `json:"distinct,omitempty"`
	Order    []SortKey `json:"order,omitempty"`
	// Filter is a boolean column, or nil.
	Filter *int `json:"filter,omitempty"`
}

// Columns returns the input columns that the call reads.
func (c AggregateCall) Columns() []int {
	columns := append([]int(nil), c.Args...)
	for _, key := range c.Order {
		columns = append(columns, key.Column)
	}
	if c.Filter != nil {
		columns = append(columns, *c.Filter)
	}
	return columns
}

// Collects reports whether an aggregate gathers its inputs, so that their order shows.
func Collects(aggregate string) bool { return strings.HasSuffix(aggregate, "_agg") }

// Closing says when the groups of a windowed operator stop changing.
type Closing struct {
	// Key is the place, among the operator's keys, of a column that holds
	// window_end or another time with a watermark.
	Key int `json:"key"`
	// Emit, if set, hides a group until its Key is at or before this.
	Emit *window.Watermark `json:"emit,omitempty"`
	// Free drops a group's state, and leaves its result, once its Key is at or
	// before this. The planner sees to it that no row arrives for it afterwards.
	Free *window.Watermark `json:"free"`
}

// Aggregate yields a row per group: its keys, then each call's result. With no
// keys there is always exactly one row.
type Aggregate struct {
	Keys    []int           `json:"keys"`
	Calls   []AggregateCall `json:"calls"`
	Spread  *Spread         `json:"spread,omitempty"`
	Closing *Closing        `json:"closing,omitempty"`
	Expiry  Expiry          `json:"expiry,omitzero"`
}

// Sessions yields a row per session of each key: the keys, window_start,
// window_end, then each call's result.
type Sessions struct {
	Keys  []int           `json:"keys"`
	Time  int             `json:"time"`
	Spec  window.Spec     `json:"spec"`
	Calls []AggregateCall `json:"calls"`
	// Emit and Free compare with window_end as in Closing. Both may be nil.
	Emit   *window.Watermark `json:"emit,omitempty"`
	Free   *window.Watermark `json:"free,omitempty"`
	Late   Late              `json:"late,omitempty"`
	Expiry Expiry            `json:"expiry,omitzero"`
}

// KeepFirst passes, in order, the first row of each key of an append-only input.
type KeepFirst struct {
	Keys []int `json:"keys"`
	// Earliest, if set, lets a row with a lower Column replace its key's row. One
	// that would do so while it is behind the watermark is late.
	Earliest *Clock   `json:"earliest,omitempty"`
	Late     Late     `json:"late,omitempty"`
	Closing  *Closing `json:"closing,omitempty"`
	Expiry   Expiry   `json:"expiry,omitzero"`
}

// Ranking is how TopN numbers rows.
type Ranking string

// The rankings, named as in SQL.
const (
	RowNumber Ranking = "row_number"
	Rank      Ranking = "rank"
	DenseRank Ranking = "dense_rank"
)

// NoLimit is the Limit of a TopN that has only an Offset. No Offset or Limit is
// larger, so their sum does not overflow.
const NoLimit = 1 << 61

// TopN yields the rows of each partition whose rank is above Offset and at
// most Offset+Limit.
type TopN struct {
	Keys  []int     `json:"keys"`
	Order []SortKey `json:"order"`
	// NewestFirst breaks ties in Order by latest arrival rather than earliest;
	// with no Order and a Limit of 1 that is keep-last.
	NewestFirst bool    `json:"newest_first,omitempty"`
	Ranking     Ranking `json:"ranking"`
	Offset      int64   `json:"offset,omitempty"`
	Limit       int64   `json:"limit"`
	// Numbered appends the rank as a bigint.
	Numbered bool     `json:"numbered,omitempty"`
	Closing  *Closing `json:"closing,omitempty"`
	Expiry   Expiry   `json:"expiry,omitzero"`
}

// Bound is one end of a Frame.
type Bound struct {
	Unbounded bool `json:"unbounded,omitempty"`
	// Rows counts from the current row; it is negative for PRECEDING.
	Rows int64 `json:"rows,omitempty"`
	// Value, in a RANGE frame, computes the bound from column 0, which is the
	// current row's only sort value. Nil means the current row and its peers.
	Value *expr.Expr `json:"value,omitempty"`
}

// Frame is the rows of a partition that an OverCall sees.
type Frame struct {
	Range bool  `json:"range,omitempty"`
	Start Bound `json:"start"`
	End   Bound `json:"end"`
}

// OverCall is an aggregate over a frame, or one of row_number, rank,
// dense_rank, lag, lead, first_value and last_value.
type OverCall struct {
	AggregateCall
	Frame Frame `json:"frame"`
	// Offset is how far lag or lead looks. Their Args are the value and,
	// optionally, the default.
	Offset int64 `json:"offset,omitempty"`
}

// Over appends the result of each call to each input row. Rows that tie in
// Order are in order of arrival.
type Over struct {
	Keys    []int      `json:"keys"`
	Order   []SortKey  `json:"order"`
	Calls   []OverCall `json:"calls"`
	Closing *Closing   `json:"closing,omitempty"`
	Expiry  Expiry     `json:"expiry,omitzero"`
}

// JoinKind says which rows a join yields.
type JoinKind string

// The kinds of join. Semi and Anti yield left columns only; Mark yields them
// and a boolean that says whether any right row matches. A right join is planned as a left one.
const (
	Inner JoinKind = "inner"
	Left  JoinKind = "left"
	Full  JoinKind = "full"
	Semi  JoinKind = "semi"
	Anti  JoinKind = "anti"
	Mark  JoinKind = "mark"
)

// JoinSide describes one input of a Join.
type JoinSide struct {
	// Keys have the same types on both sides.
	Keys []int `json:"keys"`
	// Retire, if set, drops a stored row, and leaves its results, once its
	// Column is before the watermark: no match can come any more.
	Retire *Clock `json:"retire,omitempty"`
	Expiry Expiry `json:"expiry,omitzero"`
}

// Band narrows a join to pairs with Low <= right time - left time <= High. It
// repeats part of the Condition, so that a probe can skip the other rows.
type Band struct {
	LeftTime   int   `json:"left_time"`
	RightTime  int   `json:"right_time"`
	LowMicros  int64 `json:"low_micros"`
	HighMicros int64 `json:"high_micros"`
}

// Join yields the left input's columns, then the right's.
type Join struct {
	Kind  JoinKind    `json:"kind"`
	Sides [2]JoinSide `json:"sides"`
	// NullsMatch marks the keys that compare as IS NOT DISTINCT FROM.
	NullsMatch []bool `json:"nulls_match,omitempty"`
	// Condition is over the left columns, then the right. It may be nil.
	Condition *expr.Expr `json:"condition,omitempty"`
	Band      *Band      `json:"band,omitempty"`
}

// LookupJoin appends, to each row of an append-only input, columns of the row
// that a relation holds under Keys at that moment. It keeps no state.
type LookupJoin struct {
	Kind     JoinKind   `json:"kind"` // Inner or Left
	Relation catalog.ID `json:"relation"`
	// Keys are input columns, in the order and of the types of the relation's Key.
	Keys      []int      `json:"keys"`
	Columns   []int      `json:"columns"`
	Condition *expr.Expr `json:"condition,omitempty"`
	// Missing is as in Scan.
	Missing map[int]types.Value `json:"missing,omitempty"`
}

// WhileNow passes each row while From <= now() < Until. Both are timestamptz
// columns, or nil for no bound; a NULL in either hides the row.
type WhileNow struct {
	From  *int `json:"from,omitempty"`
	Until *int `json:"until,omitempty"`
}

// Sort orders and limits the rows of a query that runs once. Rows that tie
// keep their order. Limit and Offset are bigints that use no columns, or nil.
type Sort struct {
	Order  []SortKey  `json:"order,omitempty"`
	Limit  *expr.Expr `json:"limit,omitempty"`
	Offset *expr.Expr `json:"offset,omitempty"`
}

func (*Scan) storedName() string       { return "scan" }
func (*Values) storedName() string     { return "values" }
func (*Project) storedName() string    { return "project" }
func (*Filter) storedName() string     { return "filter" }
func (*Union) storedName() string      { return "union" }
func (*Expand) storedName() string     { return "expand" }
func (*Window) storedName() string     { return "window" }
func (*DropLate) storedName() string   { return "drop_late" }
func (*Aggregate) storedName() string  { return "aggregate" }
func (*Sessions) storedName() string   { return "sessions" }
func (*KeepFirst) storedName() string  { return "keep_first" }
func (*TopN) storedName() string       { return "top_n" }
func (*Over) storedName() string       { return "over" }
func (*Join) storedName() string       { return "join" }
func (*LookupJoin) storedName() string { return "lookup_join" }
func (*WhileNow) storedName() string   { return "while_now" }
func (*Sort) storedName() string       { return "sort" }
