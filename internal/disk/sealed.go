package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// Sealed is a format of small files: a line that has its name, version and the
// CRC-32C of the rest, and then JSON.
type Sealed struct {
	Name    string
	Version int
}

// ErrNewerFormat means that a later version of Ebb wrote a file.
var ErrNewerFormat = errors.New("written by a newer version of Ebb")

func (s Sealed) header() string { return s.Name + " %d %08x" }

func checksum(body []byte) uint32 { return crc32.Checksum(body, Castagnoli) }

// Marshal returns the content of a file that holds value.
func (s Sealed) Marshal(value any) ([]byte, error) {
	body, err := json.Marshal(value)
	return append(fmt.Appendf(nil, s.header()+"\n", s.Version, checksum(body)), body...), err
}

// Unmarshal reads what Marshal wrote. Its errors name path.
func (s Sealed) Unmarshal(path string, content []byte, value any) error {
	header, body, _ := bytes.Cut(content, []byte("\n"))
	var version int
	var sum uint32
	if _, err := fmt.Sscanf(string(header), s.header(), &version, &sum); err != nil || sum != checksum(body) {
		return fmt.Errorf("%s is damaged: its checksum does not match", path)
	}
	if version > s.Version {
		return fmt.Errorf("%s was %w (format %d; this one reads %d)", path, ErrNewerFormat, version, s.Version)
	}
	if err := json.Unmarshal(body, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}
