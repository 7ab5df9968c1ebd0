package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"ebb/internal/disk"
	"ebb/sql/sqlerr"
)

// Every file is a header and then frames. Numbers are little-endian.
//
//	header: | "ebbj" | format version: 4 |
//	frame:  | length: 4 | CRC-32C of payload: 4 | CRC-32C of those and of the frame's offset: 4 | payload |
const (
	formatVersion    = 1
	fileHeaderBytes  = 8
	frameHeaderBytes = 12
)

func fileHeader() []byte { return binary.LittleEndian.AppendUint32([]byte("ebbj"), formatVersion) }

func checkFileHeader(path string, content []byte) error {
	if bytes.HasPrefix(content, fileHeader()) {
		return nil
	}
	if version := binary.LittleEndian.Uint32(content[4:]); bytes.HasPrefix(content, fileHeader()[:4]) && version > formatVersion {
		return fmt.Errorf("%s is damaged, or was %w (format %d; this one reads %d)", path, disk.ErrNewerFormat, version, formatVersion)
	}
	return damaged(path, "it does not start as a journal file")
}

// startFrame leaves room for a frame's header; the payload is appended next.
func startFrame(dst []byte) []byte { return append(dst, make([]byte, frameHeaderBytes)...) }

// sealFrame fills in the header of a frame that will lie at offset.
func sealFrame(frame []byte, offset int64) {
	payload := frame[frameHeaderBytes:]
	binary.LittleEndian.PutUint32(frame, uint32(len(payload)))
	binary.LittleEndian.PutUint32(frame[4:], crc32.Checksum(payload, disk.Castagnoli))
	binary.LittleEndian.PutUint32(frame[8:], headerSum(frame, offset))
}

func headerSum(frame []byte, offset int64) uint32 {
	return crc32.Update(uint32(offset)^uint32(offset>>32), disk.Castagnoli, frame[:8])
}

// frameLength returns the length of the whole frame that starts with header.
func frameLength(header []byte, offset int64) (n int, ok bool) {
	if len(header) < frameHeaderBytes {
		return 0, false
	}
	length := binary.LittleEndian.Uint32(header)
	return frameHeaderBytes + int(length), length > 0 && binary.LittleEndian.Uint32(header[8:]) == headerSum(header, offset)
}

// openFrame returns the payload of the frame at the start of data, if it is whole.
func openFrame(data []byte, offset int64) (payload []byte, ok bool) {
	n, ok := frameLength(data, offset)
	if !ok || n > len(data) {
		return nil, false
	}
	payload = data[frameHeaderBytes:n]
	return payload, crc32.Checksum(payload, disk.Castagnoli) == binary.LittleEndian.Uint32(data[4:])
}

// DamageHint says what to do about a file that nothing in the data folder can replace.
const DamageHint = "Put the file back from a backup, or use ebb checkpoint restore to make a new data folder from a checkpoint or an archive."

func damaged(path, format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the file %s is damaged: "+format, append([]any{path}, args...)...).
		WithHint(DamageHint)
}

// fields reads the varints and byte strings of a payload whose checksum is good.
type fields []byte

func (f *fields) uint() uint64 {
	value, n := binary.Uvarint(*f)
	*f = (*f)[n:]
	return value
}

func (f *fields) int() int64 {
	value, n := binary.Varint(*f)
	*f = (*f)[n:]
	return value
}

func (f *fields) bytes() []byte {
	n := f.uint()
	if n == 0 {
		return nil
	}
	value := (*f)[:n:n]
	*f = (*f)[n:]
	return value
}

func appendBytes(dst, value []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}
