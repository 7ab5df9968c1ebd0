package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"ebb/internal/disk"
)

// limits are the seconds of what no loader can go without, for one input.
type limits struct {
	// disk is for writing it with a sync for each commit, by as many writers as Ebb has connections.
	disk float64
	// split is for finding its fields, in memory and on one core.
	split float64
}

// limits measures each table once, and adds up.
func (b *bench) limits(in input, how loading) (sum limits, err error) {
	for _, table := range in {
		l, known := b.tableLimits[table]
		if !known {
			csv, err := os.ReadFile(table.Path)
			if err != nil {
				return sum, err
			}
			if l.disk, err = timeWriting(filepath.Join(b.scratch, "bare"), csv, how); err != nil {
				return sum, err
			}
			l.split = timeSplitting(csv)
			b.tableLimits[table] = l
		}
		sum = limits{sum.disk + l.disk, sum.split + l.split}
	}
	return sum, nil
}

// timeWriting gives each writer a file, which it writes past the system's cache.
func timeWriting(dir string, data []byte, how loading) (seconds float64, err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	commits := slices.Collect(slices.Chunk(data, int(how.CommitKiB<<10)))
	var writers errgroup.Group
	start := time.Now()
	for first := range how.Connections {
		writers.Go(func() error {
			file, err := vfs.Default.Create(filepath.Join(dir, strconv.Itoa(first)), vfs.WriteCategoryUnspecified)
			if err != nil {
				return err
			}
			var end int64
			for i := first; i < len(commits) && err == nil; i += how.Connections {
				direct, padding := disk.NewDirect(file, end), make([]byte, -len(commits[i])&(disk.PageBytes-1))
				err = errors.Join(direct.Write(commits[i]), direct.Write(padding), direct.Close(), file.SyncData())
				end += int64(len(commits[i]) + len(padding))
			}
			return errors.Join(err, file.Close())
		})
	}
	err = writers.Wait()
	return time.Since(start).Seconds(), err
}

func timeSplitting(csv []byte) (seconds float64) {
	start, fields := time.Now(), 0
	for line := range bytes.Lines(csv) {
		for range bytes.SplitSeq(line, []byte{','}) {
			fields++
		}
	}
	progress("a bare split found %d fields", fields)
	return time.Since(start).Seconds()
}
