package engine

import (
	"ebb/sql"
	"ebb/sql/dialect"
)

// parsed keeps the trees of short texts that a session has sent of late. One
// that loads by COPY or polls a query sends the same again and again.
type parsed map[sourceText][]dialect.Statement

type sourceText struct {
	dialect sql.Dialect
	text    string
}

const (
	maxParsedTexts = 16
	maxParsedBytes = 1 << 10
)

// treesOf is dialect.Parse, for a session whose initial dialect never changes.
func (p *parsed) treesOf(d, initial sql.Dialect, text string) ([]dialect.Statement, error) {
	source := sourceText{d, text}
	if len(text) > maxParsedBytes {
		return dialect.Parse(d, initial, text)
	} else if trees, known := (*p)[source]; known {
		return trees, nil
	}
	trees, err := dialect.Parse(d, initial, text)
	if err != nil {
		return nil, err
	}
	if *p == nil || len(*p) == maxParsedTexts {
		*p = parsed{}
	}
	(*p)[source] = trees
	return trees, nil
}
