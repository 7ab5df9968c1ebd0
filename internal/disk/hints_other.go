//go:build !linux

package disk

import "github.com/cockroachdb/pebble/v2/vfs"

// StartWriting is a hint that only Linux takes.
func StartWriting(vfs.File, int64, int64) {}

func awaitWriting(vfs.File, int64, int64) {}

func bypassCache(vfs.File, bool) {}
