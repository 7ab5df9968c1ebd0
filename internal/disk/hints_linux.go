package disk

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// awaitWriting waits for a range that StartWriting was given. That does not make it durable.
func awaitWriting(f vfs.File, offset, bytes int64) {
	if fd := f.Fd(); fd != vfs.InvalidFd {
		_ = unix.SyncFileRange(int(fd), offset, bytes, unix.SYNC_FILE_RANGE_WAIT_BEFORE) // the sync reports errors
	}
}

// StartWriting asks the system to begin writing a range out now, without waiting,
// so that the sync which follows has little left to do.
func StartWriting(f vfs.File, offset, bytes int64) {
	if fd := f.Fd(); fd != vfs.InvalidFd {
		_ = unix.SyncFileRange(int(fd), offset, bytes, unix.SYNC_FILE_RANGE_WRITE) // only a hint
	}
}

// bypassCache is a hint, which some file systems refuse.
func bypassCache(f vfs.File, bypass bool) {
	if fd := f.Fd(); fd != vfs.InvalidFd {
		_, _ = unix.FcntlInt(fd, unix.F_SETFL, map[bool]int{true: unix.O_DIRECT}[bypass])
	}
}
