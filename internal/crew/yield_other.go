//go:build !linux

package crew

import "runtime"

func yieldCore() { runtime.Gosched() }
