package journal

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"ebb/internal/batch"
	"ebb/internal/disk"
)

// In a block file, a frame's payload starts with a table of its block's parts, so that
// a scan can read and check some columns alone. Ends count from the start of the frame.
//
//	payload: | parts: 4 | part ... | CRC-32C of those: 4 | block |
//	part:    | end: 4 | CRC-32C: 4 |
const (
	partsAt   = frameHeaderBytes + 4
	partBytes = 8
	// otherParts are the one before a block's columns and the one after them.
	otherParts = 2
)

// blockAt returns where the block starts in a frame.
func blockAt(parts int) int { return partsAt + parts*partBytes + 4 }

// Encoded is a batch that is ready to be staged.
type Encoded struct {
	rows, parts int
	frame       *[]byte
}

var frames = sync.Pool{New: func() any { return new([]byte) }}

// Encode does the part of staging that can run on any goroutine.
func Encode(b *batch.Batch) Encoded {
	e := Encoded{rows: b.Len, parts: len(b.Columns) + otherParts, frame: frames.Get().(*[]byte)}
	*e.frame = batch.AppendBlock(append((*e.frame)[:0], make([]byte, blockAt(e.parts))...), b)
	return e
}

func (e Encoded) block() []byte { return (*e.frame)[blockAt(e.parts):] }

// withTable returns the frame, which has yet to be sealed.
func (e Encoded) withTable() []byte {
	frame, block := *e.frame, e.block()
	table, start := binary.LittleEndian.AppendUint32(frame[frameHeaderBytes:frameHeaderBytes], uint32(e.parts)), 0
	for _, end := range batch.BlockParts(block) {
		table = binary.LittleEndian.AppendUint32(table, uint32(blockAt(e.parts)+end))
		table = binary.LittleEndian.AppendUint32(table, crc32.Checksum(block[start:end], disk.Castagnoli))
		start = end
	}
	binary.LittleEndian.PutUint32(frame[frameHeaderBytes+len(table):], crc32.Checksum(table, disk.Castagnoli))
	return frame
}

func (e Encoded) release() { frames.Put(e.frame) }

const (
	// firstReadBytes mostly takes in a frame's table and its block's directory.
	firstReadBytes = 512
	// skippedBytes is the least that is worth a further read to leave out.
	skippedBytes = 8 << 10
)

var errChecksum = errors.New("a checksum does not match")

// blockFrame is a frame of a block file, of which some stretches have been read.
type blockFrame struct {
	file   io.ReaderAt
	offset int64
	data   []byte
	// readTo is where the last read ended, and leadEnd where the needed parts do that
	// lie close to the start.
	readTo, leadEnd int
}

// decodeFrame reads, checks and decodes the wanted columns of a block; nil wants all.
// lead is how much was needed of the start of the last such block. Asking for as much at
// once saves a read.
func decodeFrame(file io.ReaderAt, b Block, layout batch.Layout, wanted []bool, lead *atomic.Int64) (*batch.Batch, error) {
	buffer := frames.Get().(*[]byte)
	defer frames.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], b.bytes)[:b.bytes]
	f, first := blockFrame{file: file, offset: b.offset, data: *buffer}, min(firstReadBytes+int(lead.Load())*17/16, b.bytes)
	if wanted == nil || b.bytes < skippedBytes {
		first = b.bytes
	}
	parts, err := f.readTable(first)
	if err != nil {
		return nil, err
	}
	columns := batch.AsStored(layout, wanted, parts-otherParts)
	err = f.readParts(parts, func(part int) bool {
		return columns == nil || part == 0 || part == parts-1 || part <= len(columns) && columns[part-1]
	})
	if err != nil {
		return nil, err
	}
	if wanted != nil {
		lead.Store(int64(f.leadEnd))
	}
	return layout.Decode(f.data[blockAt(parts):], wanted)
}

// read fills in data[start:end]. Stretches must be asked for in order.
func (f *blockFrame) read(start, end int) error {
	if start = max(start, f.readTo); start >= end {
		return nil
	}
	n, err := f.file.ReadAt(f.data[start:end], f.offset+int64(start))
	if f.readTo = end; n == end-start {
		return nil
	}
	return err
}

func (f *blockFrame) number(at int) int { return int(binary.LittleEndian.Uint32(f.data[at:])) }

func (f *blockFrame) check(start, end, sumAt int) error {
	if int(crc32.Checksum(f.data[start:end], disk.Castagnoli)) != f.number(sumAt) {
		return errChecksum
	}
	return nil
}

// readTable reads at least the first bytes, and returns the number of parts.
func (f *blockFrame) readTable(first int) (parts int, err error) {
	if err := f.read(0, first); err != nil {
		return 0, err
	}
	parts = f.number(frameHeaderBytes)
	end := blockAt(parts)
	if length, ok := frameLength(f.data, f.offset); !ok || length != len(f.data) || end > length {
		return 0, errChecksum
	}
	if err := f.read(0, end); err != nil {
		return 0, err
	}
	return parts, f.check(frameHeaderBytes, end-4, end-4)
}

// readParts reads and checks the needed parts, with one read for those that lie close.
func (f *blockFrame) readParts(parts int, needed func(part int) bool) error {
	entry := func(part int) int { return partsAt + part*partBytes }
	start := blockAt(parts)
	for part := range parts {
		end := f.number(entry(part))
		if needed(part) && start < end {
			reach := end
			for next := part + 1; end > f.readTo && next < parts && f.number(entry(next-1))-reach < skippedBytes; next++ {
				if needed(next) {
					reach = f.number(entry(next))
				}
			}
			if start-f.leadEnd < skippedBytes {
				f.leadEnd = end
			}
			if err := f.read(start, reach); err != nil {
				return err
			}
			if err := f.check(start, end, entry(part)+4); err != nil {
				return err
			}
		}
		start = end
	}
	return nil
}
