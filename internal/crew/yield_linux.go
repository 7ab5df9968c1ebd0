package crew

import "golang.org/x/sys/unix"

// yieldCore lets any thread run that waits for this core.
func yieldCore() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
