package exec

import (
	"math/bits"

	"ebb/internal/batch"
	"ebb/sql/sqlerr"

	"github.com/zeebo/xxh3"
)

// checksum is the results of a sink. It hashes every value of every change, so
// that a blackhole does all of a query's work and shows what came of it.
type checksum struct {
	storeNothing
	runtime *runtime
	tally   *tally
}

func (c checksum) snapshot(int64) (*Snapshot, error) {
	return nil, sqlerr.New(sqlerr.WrongObjectType, "a sink keeps no rows")
}

func (c checksum) apply(wave Wave) error {
	return c.runtime.each(len(wave), wave.Rows(), func(i int) error {
		b := wave[i]
		var rows, sum int64
		var buffer [512]uint64
		for from := 0; from < b.Len; from += len(buffer) {
			hashes := buffer[:min(len(buffer), b.Len-from)]
			clear(hashes)
			mixRows(hashes, b, from)
			for i, hash := range hashes {
				weight := b.Weight(from + i)
				rows, sum = rows+weight, sum+weight*int64(hash)
			}
		}
		c.tally.add(tallyRows, rows)
		c.tally.add(tallyChecksum, sum)
		return nil
	})
}

func hashRows(b *batch.Batch) []uint64 {
	hashes := make([]uint64, b.Len)
	mixRows(hashes, b, 0)
	return hashes
}

// mixRows mixes into each hash the values of a row of b, from a given one on.
func mixRows(hashes []uint64, b *batch.Batch, from int) {
	for c := range b.Columns {
		if b.Columns[c].Words == nil {
			continue
		}
		v := b.Columns[c].Slice(from, from+len(hashes))
		switch {
		case v.Nulls != nil:
			mixNullable(hashes, &v)
		case v.Type.IsWord():
			for row, word := range v.Words {
				hashes[row] = mixHash(hashes[row], uint64(word))
			}
		default:
			var hash uint64
			for row, span := range v.Words {
				if row == 0 || span != v.Words[row-1] {
					hash = xxh3.Hash(v.Bytes(row))
				}
				hashes[row] = mixHash(hashes[row], hash)
			}
		}
	}
}

func mixNullable(hashes []uint64, v *batch.Vector) {
	const nullWord = 0x6E756C6C6E756C6C
	isWord := v.Type.IsWord()
	for row, word := range v.Words {
		value := uint64(word)
		if v.Nulls[row] {
			value = nullWord
		} else if !isWord {
			value = xxh3.Hash(v.Bytes(row))
		}
		hashes[row] = mixHash(hashes[row], value)
	}
}

func mixHash(hash, value uint64) uint64 {
	high, low := bits.Mul64(hash^value^0xA0761D6478BD642F, 0xE7037ED1A0B428DB)
	return high ^ low
}
