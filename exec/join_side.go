package exec

import (
	"encoding/binary"
	"math"
	"slices"

	"ebb/internal/batch"
	"ebb/internal/expr"
	"ebb/planner/plan"
	"ebb/sql/types"
	"ebb/state"
	"ebb/ttl"
	"ebb/window"
)

// joinSide is one input of a join, and how its rows lie in the Map of their key:
//
//	member, append-only: | band time: 8 | serial |
//	member, updating:    | band time: 8 | hash of the row: 16 | born: 8 | serial |
//	value: | stamp: 8 | position: 8 | matches: 4 | shown at: 8 | tested columns | other columns |
//
// Only a join with a Band has band times. Position is that of the step that
// stored the row, and is there only if pairs can be taken back. Matches, and the
// position at which the row's solo form was put out, are there only if it has one.
// New rows may first lie in an intake, which is drawn at sideWriter.
type joinSide struct {
	plan.JoinSide
	input int
	types []types.Type
	// offset is the place of the input's first column in a pair.
	offset    int
	updating  bool
	clearWhen *expr.Program
	// strictKeys lists the columns in which a NULL matches nothing.
	strictKeys []int

	// solo says that rows are put out on their own, and counted that they need the
	// number of their matches. Otherwise that is 0 or 1: the last match is the last
	// row that the other input has under the key, or is never taken back.
	solo, counted bool
	// witness says that one row per key, with an empty member, stands for all:
	// nothing depends on more than whether any is alive.
	witness bool
	// hasIntake says that new rows are not sorted by key at once; see sideWriter.
	hasIntake bool
	// passing has each key group's rows that the running step will retire, which are
	// those whose time is below passingBelow.
	passing      [state.KeyGroups]*rowLists
	passingBelow int64

	// bandTime is a column, or -1. A match's band time is from nearest to
	// furthest microseconds after it.
	bandTime          int
	nearest, furthest int64

	// head stores the columns that the key gives or the condition reads, so that a
	// pair can be tested without decoding those in tail.
	head         *rowCodec
	tested, tail []int
	// strings lists the columns that are not words.
	strings []int
	// These are places in a value. A position comes right after the stamp.
	matchesAt, rowAt int
}

const (
	joinPositionAt = 8
	// joinSoloBytes is the size of "matches" and "shown at".
	joinSoloBytes = 12
)

func (j *join) newSide(op *plan.Join, input int) (*joinSide, error) {
	inputs := j.node.Inputs
	s := &joinSide{JoinSide: op.Sides[input], input: input, types: j.inputTypes(input), updating: !inputs[input].AppendOnly, bandTime: -1, passingBelow: window.NoWatermark}
	if input == leftSide {
		s.solo = op.Kind != plan.Inner
	} else {
		s.offset = len(inputs[leftSide].Columns)
		s.solo = op.Kind == plan.Full
		s.witness = !j.pairs && !s.updating && op.Condition == nil
	}
	s.hasIntake = s.appends() && s.Retire != nil && len(s.Keys) > 0
	s.counted = s.solo && op.Condition != nil && !inputs[1-input].AppendOnly
	for i, column := range s.Keys {
		if op.NullsMatch == nil || !op.NullsMatch[i] {
			s.strictKeys = append(s.strictKeys, column)
		}
	}
	if op.Band != nil {
		s.setBand(op.Band)
	}
	s.matchesAt = joinPositionAt
	if j.pairs && (!inputs[leftSide].AppendOnly || !inputs[rightSide].AppendOnly) {
		s.matchesAt += 8
	}
	if s.rowAt = s.matchesAt; s.solo {
		s.rowAt += joinSoloBytes
	}
	s.splitColumns(j.condition)
	return s, s.setExpiry(s.Expiry)
}

func (s *joinSide) setBand(band *plan.Band) {
	s.bandTime, s.nearest, s.furthest = band.LeftTime, band.LowMicros, band.HighMicros
	if s.input == rightSide {
		s.bandTime, s.nearest, s.furthest = band.RightTime, -band.HighMicros, -band.LowMicros
	}
	s.strictKeys = append(s.strictKeys, s.bandTime)
}

func (s *joinSide) splitColumns(condition *pairTest) {
	for column, t := range s.types {
		if !t.IsWord() {
			s.strings = append(s.strings, column)
		}
		if condition != nil && slices.Contains(condition.reads, s.offset+column) {
			s.tested = append(s.tested, column)
		}
	}
	s.head = newRowCodec(s.types, s.Keys)
	rest := s.head.rest
	s.head.rest = nil
	for _, column := range rest {
		if slices.Contains(s.tested, column) {
			s.head.rest = append(s.head.rest, column)
		} else {
			s.tail = append(s.tail, column)
		}
	}
}

func (s *joinSide) setExpiry(expiry plan.Expiry) (err error) {
	if s.Expiry, s.clearWhen = expiry, nil; expiry.ClearWhen != nil {
		s.clearWhen, err = expr.Compile(expiry.ClearWhen)
	}
	return err
}

// appends reports whether each new row is simply added after those of its key.
func (s *joinSide) appends() bool { return !s.updating && !s.witness }

func (s *joinSide) isIntake(key []byte) bool { return s.hasIntake && len(key) == 0 }

// sortsByTime reports whether the members of a key's map start with their times.
func (s *joinSide) sortsByTime(key state.Key) bool { return s.bandTime >= 0 || s.isIntake(key.Bytes) }

// within returns the input's columns among those of a pair.
func (s *joinSide) within(pair []batch.Vector) []batch.Vector {
	return pair[s.offset : s.offset+len(s.types)]
}

// canMatch reports whether a row has none of the NULLs that rule out every match.
func (s *joinSide) canMatch(in *dealt, row int32) bool {
	return !hasNull(in.Batch, s.strictKeys, int(row))
}

// appendValue appends a row's value, with zeros in all that comes before its columns.
func (s *joinSide) appendValue(dst []byte, in *dealt, row int32) []byte {
	dst = s.head.appendRest(append(dst, make([]byte, s.rowAt)...), in.Batch, int(row))
	return batch.AppendRow(dst, in.Columns, s.tail, int(row))
}

// decode appends a stored row to the input's columns.
func (s *joinSide) decode(columns []batch.Vector, key, value []byte) {
	batch.DecodeRow(columns, s.tail, s.head.decode(columns, key, value[s.rowAt:]))
}

// position returns that of the step which stored a value, or 0 if nothing needs it.
func (s *joinSide) position(value []byte) int64 {
	if s.matchesAt == joinPositionAt {
		return 0
	}
	return loadInt(value[joinPositionAt:])
}

func (s *joinSide) matches(value []byte) uint32 {
	return binary.LittleEndian.Uint32(value[s.matchesAt:])
}

func (s *joinSide) setMatches(value []byte, matches uint32) {
	binary.LittleEndian.PutUint32(value[s.matchesAt:], matches)
}

func (s *joinSide) shownAt(value []byte) int64 { return loadInt(value[s.matchesAt+4:]) }

func (s *joinSide) setShownAt(value []byte, position int64) {
	storeInt(value[s.matchesAt+4:], position)
}

// appendPrefix appends the part of a member that follows from its row alone.
func (s *joinSide) appendPrefix(dst []byte, in *dealt, row int32, value []byte) []byte {
	if s.bandTime >= 0 {
		dst = appendOrdered(dst, s.retireTime(in, row))
	}
	if s.updating {
		dst = appendRowHash(dst, value[s.rowAt:])
	}
	return dst
}

// retireTime returns the time by which the watermark frees a row, or ttl.Never. It is
// the band time, or else part of the key.
func (s *joinSide) retireTime(in *dealt, row int32) int64 {
	if s.Retire == nil || in.Columns[s.Retire.Column].IsNull(int(row)) {
		return ttl.Never
	}
	return in.Columns[s.Retire.Column].Words[row]
}

// reach returns the lowest and highest retireTime of the matches of a row with this one.
func (s *joinSide) reach(time int64) (low, high int64) {
	return shiftTime(time, s.nearest), shiftTime(time, s.furthest)
}

// reachOfRun is reach for some rows together.
func (s *joinSide) reachOfRun(in *dealt, rows []int32) (low, high int64) {
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for _, row := range rows {
		time := s.retireTime(in, row)
		first, last = min(first, time), max(last, time)
	}
	return shiftTime(first, s.nearest), shiftTime(last, s.furthest)
}

// shiftTime adds without overflow, and leaves an infinite time as it is.
func shiftTime(time, micros int64) int64 {
	switch sum := time + micros; {
	case time == math.MinInt64 || time == math.MaxInt64:
		return time
	case micros > 0 && sum < time:
		return math.MaxInt64
	case micros < 0 && sum > time:
		return math.MinInt64
	default:
		return sum
	}
}

// rowRefs names stored rows.
type rowRefs struct{ keys, members state.Keys }

func (r *rowRefs) add(key state.Key, member []byte) {
	r.keys.Append(key)
	r.members.Add(append(r.members.Data, member...))
}

func (r *rowRefs) len() int { return r.keys.Len() }

func (r *rowRefs) at(i int) (key state.Key, member []byte) {
	return r.keys.At(i), r.members.At(i).Bytes
}

func (r *rowRefs) reset() {
	r.keys.Reset()
	r.members.Reset()
}
