package format

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"ebb/internal/batch"
	"ebb/sql/types"
)

// stripRows is how many lines are read together: few enough to stay in the nearest cache.
const stripRows = 128

// strip is some lines of a chunk, which are read a column at a time. Each loop then
// has one type to deal with, and no field waits for the end of the one before it.
type strip struct {
	*Options
	// data is the chunk's. Its slack lies within its capacity.
	data []byte
	// firstRow is the first line's row in the chunk.
	firstRow int
	// places has where each line's next field starts, and ends where its last one ends.
	places, ends []int
	// quoting says that a field may be in quotes.
	quoting bool
	// text is the lines, and columns how many fields each must have.
	text    []byte
	columns int
	// marks counts those that the fields so far account for.
	marks int
}

// plainColumn is what decodePlain knows of a column.
type plainColumn struct {
	*builder
	last      bool
	stop      byte // follows the field
	nullSize  int  // the size of a field that may be NULL, or -1
	forceNull bool
	// short says that every text so far has been under shortBytes.
	short bool
	// maxInteger is the type's highest value, if digits can be read directly.
	maxInteger int64
	// previous is the last field that was parsed to a word, with its stop and its marks.
	// Times and the like often repeat from row to row.
	previous      []byte
	previousWord  int64
	previousMarks int
}

var maxIntegers = map[types.Type]int64{types.Int2: math.MaxInt16, types.Int4: math.MaxInt32, types.Int8: math.MaxInt64}

// decodePlain is the short way for valid text in which no value needs rewriting: its only
// marks are quotes around whole fields, or the text format's NULL. It returns nil, having
// changed nothing, unless every line is a good row.
func (d *Decoder) decodePlain(chunk *Chunk) *batch.Batch {
	o, data := d.options, chunk.data
	otherEnd := '\r' + '\n' - chunk.lineEnd
	crlf := bytes.IndexByte(data, otherEnd) >= 0
	if crlf && (chunk.lineEnd != '\n' || count(data, otherEnd) != chunk.lines) ||
		chunk.lines*len(d.columns) > len(data) || data[len(data)-1] != chunk.lineEnd {
		return nil
	}
	builders, dates := d.newBuilders(chunk, chunk.lines), chunk.dates
	columns := d.plainColumns(builders)
	if columns[len(columns)-1].stop = chunk.lineEnd; crlf {
		columns[len(columns)-1].stop = '\r'
	}
	s := strip{
		Options: o, data: data, places: make([]int, stripRows), ends: make([]int, stripRows), columns: len(columns),
		quoting: !chunk.unmarked && o.kind == kindCSV && o.escape == o.quote,
	}
	ok := true
	for at := 0; ok && s.firstRow < chunk.lines; s.firstRow += stripRows {
		at, ok = s.findLines(at, min(stripRows, chunk.lines-s.firstRow), chunk.lineEnd, crlf)
		for c := 0; ok && c < len(columns); c++ {
			ok = s.readColumn(&columns[c])
		}
		ok = ok && (chunk.unmarked || s.marks == count(s.text, o.mark()))
	}
	// The long way finds the place of a date that may be ambiguous.
	if !ok || chunk.dates.Guessed && !chunk.dates.Proven {
		chunk.dates = dates
		return nil
	}
	return chunk.finish(builders, chunk.lines)
}

func (d *Decoder) plainColumns(builders []builder) []plainColumn {
	o, columns := d.options, make([]plainColumn, len(builders))
	digitsAreNumbers := !strings.ContainsAny(o.null+string(o.delimiter)+string(o.mark()), "-0123456789")
	for c := range columns {
		columns[c] = plainColumn{builder: &builders[c], last: c == len(columns)-1, stop: o.delimiter, nullSize: len(o.null), forceNull: d.forceNull[c], short: true}
		if d.forceNotNull[c] {
			columns[c].nullSize = -1
		}
		if digitsAreNumbers {
			columns[c].maxInteger = maxIntegers[builders[c].Type]
		}
	}
	return columns
}

// findLines makes the strip so many lines from data[at] on, and returns where they end.
func (s *strip) findLines(at, lines int, lineEnd byte, crlf bool) (next int, ok bool) {
	data, places, ends := s.data, s.places[:lines], s.ends[:lines]
	for i := range places {
		end := at + bytes.IndexByte(data[at:], lineEnd)
		places[i], ends[i], at = at, end, end+1
	}
	s.places, s.ends, s.text, s.marks = places, ends, data[places[0]:at], 0
	for i := 0; crlf && i < lines; i++ {
		if ends[i]--; ends[i] < places[i] || data[ends[i]] != '\r' {
			return 0, false
		}
	}
	return at, true
}

// readColumn takes the usual fields in runs, and any other by itself.
func (s *strip) readColumn(c *plainColumn) bool {
	words := c.Words[s.firstRow:][:len(s.places)]
	// One count of the delimiters saves looking through each last field for one too many.
	if c.last && c.inPlace && !s.quoting && count(s.text, s.delimiter) != len(words)*(s.columns-1) {
		return false
	}
	for i := 0; ; i++ {
		switch {
		case c.maxInteger != 0:
			i += readIntegers(s.data[:cap(s.data)], s.places[i:], words[i:], c.stop, c.maxInteger)
		case c.inPlace && !s.quoting:
			i += s.readTexts(c, s.places[i:], s.ends[i:], words[i:])
		case c.previous != nil:
			i += s.readRepeats(c, s.places[i:], words[i:])
		}
		if i == len(words) {
			return true
		}
		if !s.readField(c, i) {
			return false
		}
	}
}

// fieldSize returns the size of the field without quotes at data[at], in a line that ends
// at data[end]. It is negative if the line has too few fields or too many.
func (c *plainColumn) fieldSize(data []byte, at, end int, delimiter byte) int {
	size := bytes.IndexByte(data[at:end], delimiter)
	if !c.last {
		return size
	} else if size < 0 {
		return end - at
	}
	return -1
}

// readTexts returns how many fields it read before one that may be NULL or needs a check.
func (s *strip) readTexts(c *plainColumn, places, ends []int, words []int64) int {
	data, delimiter, short := s.data[:cap(s.data)], s.delimiter, c.short
	ends, words = ends[:len(places)], words[:len(places)]
	for i, at := range places {
		size := ends[i] - at
		switch {
		case c.last:
		case short:
			if size = indexInShort((*[shortBytes]byte)(data[at:at+shortBytes]), delimiter); size < min(shortBytes, ends[i]-at) {
				break
			}
			short, c.short = false, false
			fallthrough
		default:
			size = bytes.IndexByte(data[at:ends[i]], delimiter)
		}
		if uint(size) > uint(c.uncheckedBytes) || size == c.nullSize {
			return i
		}
		words[i], places[i] = batch.Span(at, at+size), at+size+1
	}
	return len(places)
}

const shortBytes = 16

// indexInShort is bytes.IndexByte with no call and no branch. It gives shortBytes for none.
func indexInShort(text *[shortBytes]byte, c byte) int {
	every := uint64(c) * eachByte
	first := bits.TrailingZeros64(zeroBytes(binary.LittleEndian.Uint64(text[:])^every) & highBits)
	second := bits.TrailingZeros64(zeroBytes(binary.LittleEndian.Uint64(text[8:])^every) & highBits)
	return (first + second&-(first>>6)) >> 3
}

// readRepeats returns how many fields were the same as the previous one.
func (s *strip) readRepeats(c *plainColumn, places []int, words []int64) (n int) {
	for data, previous := s.data, c.previous; n < len(places) && bytes.HasPrefix(data[places[n]:], previous); n++ {
		words[n] = c.previousWord
		places[n] += len(previous)
	}
	s.marks += n * c.previousMarks
	return n
}

// readField reads the next field of line i.
func (s *strip) readField(c *plainColumn, i int) bool {
	data, at, row := s.data, s.places[i], s.firstRow+i
	var size, quotes int
	if s.quoting && data[at] == s.quote {
		size, quotes = bytes.IndexByte(data[at+1:s.ends[i]], s.quote), 1
	} else {
		size = c.fieldSize(data, at, s.ends[i], s.delimiter)
	}
	start, next := at+quotes, at+size+2*quotes+1
	if size < 0 || data[next-1] != c.stop {
		return false
	}
	s.places[i], s.marks = next, s.marks+2*quotes
	mayBeNull := quotes == 0 && size == c.nullSize || quotes > 0 && c.forceNull
	switch {
	case mayBeNull && string(data[start:start+size]) == s.null:
		if c.setNull(row); s.kind == kindText && s.null == `\N` {
			s.marks++
		}
	case size <= c.uncheckedBytes:
		c.Words[row] = batch.Span(start, start+size)
	case c.setText(row, data, start, start+size) != nil:
		return false
	case c.isWord:
		c.previous, c.previousWord, c.previousMarks = data[at:next], c.Words[row], 2*quotes
	}
	return true
}
