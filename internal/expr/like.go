package expr

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"ebb/sql/sqlerr"
	"ebb/sql/types"
)

func init() {
	define("~~ like(T, text) bool for text bpchar", like(false, true))
	define("!~~ notlike(T, text) bool for text bpchar", like(false, false))
	define("~~*(T, text) bool for text bpchar", like(true, true))
	define("!~~*(T, text) bool for text bpchar", like(true, false))
	define("~~ like(bytea, bytea) bool", like(false, true))
	define("!~~ notlike(bytea, bytea) bool", like(false, false))
	define("like_escape(T, T) T for text bytea", likeEscape)
	define(`similar_to_escape(text, text = '\') text`, similarToRegexp)
}

func like(foldCase, wanted bool) func(*call) (bool, error) {
	return func(c *call) (bool, error) {
		binary := c.typeOf(0).Kind == types.KindBytea
		pattern, err := prepare(c, 1, noOptions, func(text, _ string) (likePattern, error) {
			if foldCase {
				text = strings.ToLower(text)
			} else if binary {
				text = string(appendAsCharacters(nil, []byte(text)))
			}
			return parseLike(text)
		})
		if err != nil {
			return false, err
		}
		text := c.bytes(0)
		if foldCase {
			c.scratch = lowerCase.append(c.scratch[:0], text)
			text = c.scratch
		} else if binary {
			c.scratch = appendAsCharacters(c.scratch[:0], text)
			text = c.scratch
		}
		return pattern.matches(text) == wanted, nil
	}
}

// appendAsCharacters appends a character for each byte, so that bytea can be matched as text is.
func appendAsCharacters(dst, data []byte) []byte {
	for _, b := range data {
		dst = utf8.AppendRune(dst, rune(b))
	}
	return dst
}

// A likePattern is the stretches between a pattern's percent signs.
type likePattern []likeStretch

// A likeStretch is literals with one character of any kind between each and the next.
type likeStretch struct {
	literals   [][]byte
	characters int
}

func parseLike(text string) (likePattern, error) {
	pattern, escaped := likePattern{{literals: [][]byte{nil}}}, false
	for _, r := range text {
		stretch := &pattern[len(pattern)-1]
		switch {
		case r == '\\' && !escaped:
			escaped = true
			continue
		case r == '%' && !escaped:
			pattern = append(pattern, likeStretch{literals: [][]byte{nil}})
			continue
		case r == '_' && !escaped:
			stretch.literals = append(stretch.literals, nil)
		default:
			last := &stretch.literals[len(stretch.literals)-1]
			*last = utf8.AppendRune(*last, r)
		}
		stretch.characters++
		escaped = false
	}
	if escaped {
		return nil, sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
	}
	return pattern, nil
}

// matches takes the first place for each inner stretch, which never rules out
// a match that a later place would allow.
func (p likePattern) matches(text []byte) bool {
	text, ok := p[0].cut(text)
	if !ok || len(p) == 1 {
		return ok && len(text) == 0
	}
	for i := 1; i < len(p)-1; i++ {
		if text, ok = p[i].find(text); !ok {
			return false
		}
	}
	last := &p[len(p)-1]
	if len(last.literals) == 1 {
		return bytes.HasSuffix(text, last.literals[0])
	}
	_, ok = last.cut(text[characterOffset(text, countCharacters(text)-last.characters):])
	return ok
}

// cut matches s at the start of text, and returns what follows.
func (s *likeStretch) cut(text []byte) (rest []byte, ok bool) {
	for i, literal := range s.literals {
		if i > 0 {
			if len(text) == 0 {
				return nil, false
			}
			text = text[characterOffset(text, 1):]
		}
		if text, ok = bytes.CutPrefix(text, literal); !ok {
			return nil, false
		}
	}
	return text, true
}

// find is cut at the first place where it succeeds.
func (s *likeStretch) find(text []byte) (rest []byte, ok bool) {
	for {
		at := bytes.Index(text, s.literals[0])
		if at < 0 {
			return nil, false
		}
		if rest, ok = s.cut(text[at:]); ok || at == len(text) {
			return rest, ok
		}
		text = text[at+characterOffset(text[at:], 1):]
	}
}

// escapeCharacter reads the second argument. It returns -1 for none.
func (c *call) escapeCharacter() (rune, error) {
	r, size := utf8.DecodeRune(c.bytes(1))
	if size > 0 && c.typeOf(1).Kind == types.KindBytea {
		r, size = rune(c.bytes(1)[0]), 1
	}
	switch {
	case size < len(c.bytes(1)):
		return 0, sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
	case size == 0:
		return -1, nil
	}
	return r, nil
}

// likeEscape rewrites a pattern to use the backslash as its escape.
func likeEscape(dst []byte, c *call) ([]byte, error) {
	escape, err := c.escapeCharacter()
	pattern, appendCharacter, escaped := c.string(0), utf8.AppendRune, false
	if c.result.Kind == types.KindBytea {
		pattern = string(appendAsCharacters(nil, c.bytes(0)))
		appendCharacter = func(dst []byte, r rune) []byte { return append(dst, byte(r)) }
	}
	for _, r := range pattern {
		starts := r == escape && !escaped
		if starts || r == '\\' && !escaped {
			dst = append(dst, '\\')
		}
		if escaped = starts; !starts {
			dst = appendCharacter(dst, r)
		}
	}
	return dst, err
}

// similarToRegexp turns a SIMILAR TO pattern into a regular expression. What
// lies between two escaped double quotes becomes its only capturing group.
func similarToRegexp(dst []byte, c *call) ([]byte, error) {
	escape, err := c.escapeCharacter()
	dst = append(dst, "^(?:"...)
	separators := []string{"){1,1}?(", "){1,1}(?:"}
	escaped, brackets := false, 0
	for _, r := range c.string(0) {
		switch {
		case escaped && r == '"' && brackets == 0:
			if len(separators) == 0 {
				return nil, sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter,
					"SQL regular expression may not contain more than two escape-double-quote separators")
			}
			dst, separators = append(dst, separators[0]...), separators[1:]
		case escaped, r != escape && (r == '\\' || brackets == 0 && strings.ContainsRune(".^$", r)):
			dst = utf8.AppendRune(append(dst, '\\'), r)
		case r == escape:
		case brackets == 0 && r == '%':
			dst = append(dst, ".*"...)
		case brackets == 0 && r == '_':
			dst = append(dst, '.')
		case brackets == 0 && r == '(':
			dst = append(dst, "(?:"...)
		default:
			brackets = max(0, brackets+int(bit(r == '[')-bit(r == ']')))
			dst = utf8.AppendRune(dst, r)
		}
		escaped = r == escape && !escaped
	}
	return append(dst, ")$"...), err
}
