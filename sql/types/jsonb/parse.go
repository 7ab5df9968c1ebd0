package jsonb

import (
	"bytes"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"ebb/sql/sqlerr"
	"ebb/sql/types/decimal"
)

// Parse appends the Value that text spells. The text must be valid UTF-8.
func Parse(dst, text []byte) ([]byte, error) { return parse(dst, text, false) }

// CheckSyntax fails unless text is JSON. Unlike Parse, it takes what no Value can
// hold: \u0000, half a surrogate pair, and a number of any size.
func CheckSyntax(text []byte) error {
	_, err := parse(nil, text, true)
	return err
}

func parse(dst, text []byte, syntaxOnly bool) ([]byte, error) {
	p := parsers.Get().(*parser)
	p.text, p.at, p.out, p.ends, p.padding, p.syntaxOnly = text, 0, dst, p.ends[:0], 0, syntaxOnly
	err := p.value(0)
	if err == nil && (p.peek() != 0 || p.at < len(text)) {
		err = p.expected("end of input")
	}
	dst, p.text, p.out = p.out, nil, nil
	parsers.Put(p)
	if err != nil {
		return nil, err
	}
	return dst, nil
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// maxPadding bounds the digits that exponents add to one document's numbers,
// since eight bytes of text can spell a hundred thousand.
const maxPadding = 1 << 22

type parser struct {
	text []byte
	at   int
	out  []byte
	// syntaxOnly says that out is thrown away, so numbers and \u escapes are not decoded.
	syntaxOnly bool
	// ends is a stack of the ends of the open containers' children.
	ends    []uint32
	padding int
	// An object is copied to these while its members are sorted.
	unsorted []byte
	members  []Member
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *parser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *parser) value(level int) error {
	switch c := p.peek(); {
	case c == '"':
		p.out = append(p.out, byte(KindString))
		return p.string()
	case c == '[':
		return p.container(KindArray, ']', level)
	case c == '{':
		return p.container(KindObject, '}', level)
	}
	token := p.token()
	switch {
	case string(token) == "null":
		p.out = AppendNull(p.out)
	case string(token) == "true" || string(token) == "false":
		p.out = AppendBool(p.out, token[0] == 't')
	case p.syntaxOnly && isNumber(token):
		p.out = AppendNull(p.out)
	case isNumber(token):
		d, err := decimal.Parse(token)
		if err != nil {
			return err
		}
		start := len(p.out)
		p.out = AppendNumber(p.out, d)
		if p.padding += max(2*(len(p.out)-start-16)+d.Scale()-2*len(token), 0); p.padding > maxPadding {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "exponents add more than %d digits to a jsonb value", maxPadding)
		}
	default:
		return p.expected("JSON value")
	}
	p.at += len(token)
	return nil
}

func (p *parser) container(kind Kind, closer byte, level int) error {
	if level >= MaxDepth {
		return errTooDeep()
	}
	p.at++
	start, base, depth := len(p.out), len(p.ends), 0
	p.out = append(p.out, byte(kind))
	for !p.accept(closer) {
		if len(p.ends) > base && !p.accept(',') {
			return p.expected(`"," or "` + string(closer) + `"`)
		}
		if kind == KindObject {
			if err := p.key(); err != nil {
				return err
			}
			p.ends = append(p.ends, uint32(len(p.out)-start))
		}
		child := len(p.out)
		if err := p.value(level + 1); err != nil {
			return err
		}
		p.ends, depth = append(p.ends, uint32(len(p.out)-start)), max(depth, Value(p.out[child:]).depth())
	}
	ends := p.ends[base:]
	p.ends = p.ends[:base]
	var err error
	if kind == KindArray {
		p.out, err = appendIndex(p.out, start, ends, depth+1)
		return err
	}
	p.unsorted, p.members = append(p.unsorted[:0], p.out[start:]...), p.members[:0]
	for from := uint32(1); len(ends) > 0; from, ends = ends[1], ends[2:] {
		p.members = append(p.members, Member{p.unsorted[from:ends[0]], p.unsorted[ends[0]:ends[1]]})
	}
	p.out, err = AppendObject(p.out[:start], p.members)
	return err
}

func (p *parser) key() error {
	if p.peek() != '"' {
		return p.expected("string")
	}
	if err := p.string(); err != nil {
		return err
	}
	if !p.accept(':') {
		return p.expected(`":"`)
	}
	return nil
}

// string appends the characters of the string whose quote comes next.
func (p *parser) string() error {
	for p.at++; ; {
		rest, n := p.text[p.at:], 0
		for n < len(rest) && !needsEscape(rest[n]) {
			n++
		}
		p.out, p.at = append(p.out, rest[:n]...), p.at+n+1
		switch {
		case n == len(rest) || rest[n] == '\\' && n+1 == len(rest):
			return errSyntax("The input string ended unexpectedly.")
		case rest[n] == '"':
			return nil
		case rest[n] != '\\':
			return errSyntax("Character with value 0x%02x must be escaped.", rest[n])
		}
		if err := p.escape(); err != nil {
			return err
		}
	}
}

// escape appends the character that follows a backslash.
func (p *parser) escape() error {
	r, size := utf8.DecodeRune(p.text[p.at:])
	p.at += size
	if i := strings.IndexRune(escapeLetters+"/", r); i >= 0 {
		p.out = append(p.out, (escapedBytes + "/")[i])
		return nil
	}
	if r != 'u' {
		return errSyntax(`Escape sequence "\%c" is invalid.`, r)
	}
	r, ok := p.hex()
	switch {
	case !ok:
		return errSyntax(`"\u" must be followed by four hexadecimal digits.`)
	case p.syntaxOnly:
		return nil
	case r == 0:
		return sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	case utf16.IsSurrogate(r):
		var low rune
		if bytes.HasPrefix(p.text[p.at:], []byte(`\u`)) {
			p.at += 2
			low, _ = p.hex()
		}
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			return errSyntax("Unicode low surrogate must follow a high surrogate.")
		}
	}
	p.out = utf8.AppendRune(p.out, r)
	return nil
}

func (p *parser) hex() (r rune, ok bool) {
	if p.at+4 > len(p.text) {
		return 0, false
	}
	p.at += 4
	n, err := strconv.ParseUint(string(p.text[p.at-4:p.at]), 16, 16)
	return rune(n), err == nil
}

// token returns, without passing it, the next word or number, or else one byte.
func (p *parser) token() []byte {
	rest, n := p.text[p.at:], 0
	for n < len(rest) && isWordByte(rest[n]) {
		n++
	}
	return rest[:min(max(n, 1), len(rest))]
}

func isWordByte(c byte) bool {
	return c-'0' <= 9 || (c|' ')-'a' < 26 || c == '.' || c == '-' || c == '+' || c == '_' || c >= utf8.RuneSelf
}

// isNumber refuses what decimal.Parse takes and JSON does not.
func isNumber(token []byte) bool {
	at := 0
	skip := func(a, b byte) bool {
		found := at < len(token) && (token[at] == a || token[at] == b)
		if found {
			at++
		}
		return found
	}
	digits := func() bool {
		start := at
		for at < len(token) && token[at]-'0' <= 9 {
			at++
		}
		return at > start
	}
	skip('-', '-')
	if !skip('0', '0') && !digits() || skip('.', '.') && !digits() {
		return false
	}
	if skip('e', 'E') {
		skip('+', '-')
		return digits() && at == len(token)
	}
	return at == len(token)
}

func (p *parser) expected(what string) error {
	token := p.token()
	switch {
	case len(token) == 0:
		return errSyntax("The input string ended unexpectedly.")
	case what == "JSON value" && !strings.Contains(",:]}", string(token)):
		return errSyntax(`Token "%.100s" is invalid.`, token)
	}
	return errSyntax(`Expected %s, but found "%.100s".`, what, token)
}

func errSyntax(detail string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail(detail, args...)
}
