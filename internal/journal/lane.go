package journal

import (
	"cmp"

	"ebb/internal/disk"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// writeOutBytes is how much of the system's cache is sent to the disk at a time, ahead of the sync.
	writeOutBytes = 512 << 10
	// blockFileBytes is the size from which a block file takes no more.
	blockFileBytes = 256 << 20
	// maxDirectLanes bounds the memory of their buffers.
	maxDirectLanes = 8
)

// lane is a block file that is open for appending. One transaction holds it at
// a time, so that large ones write side by side and each sync is one's own.
type lane struct {
	relation uint32
	number   uint64
	file     vfs.File
	// committed is where the rows of earlier transactions end.
	committed, end int64
	// started is how far the system has been asked to write the file out, and
	// synced how far it has.
	started, synced int64
	// closing says that the transaction which holds it is the last.
	closing bool
	// direct is set while frames go past the system's cache. It has a place in directs.
	direct  *disk.Direct
	directs chan struct{}
	// lost is a failure to write frames that had already been accepted. It is never cleared.
	lost error
}

func (j *Journal) takeLane(relation uint32) (l *lane, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for l, held := range j.lanes {
		if !held && l.relation == relation {
			j.lanes[l] = true
			return l, nil
		}
	}
	l = &lane{relation: relation, number: j.nextFile, committed: fileHeaderBytes, end: fileHeaderBytes, directs: j.directs}
	j.nextFile++
	if l.file, err = disk.Create(j.fs, j.path(l.name()), fileHeader()); err != nil {
		return nil, err
	}
	j.lanes[l] = true
	return l, nil
}

// closeLane needs j.mu.
func (j *Journal) closeLane(l *lane) error {
	delete(j.lanes, l)
	return l.file.Close()
}

func (l *lane) name() string { return fileName(l.relation, l.number, blocksEnding) }

// append seals a frame and adds it to the file.
func (l *lane) append(frame []byte) error {
	if l.lost != nil {
		return l.lost
	}
	sealFrame(frame, l.end)
	var err error
	if l.direct != nil {
		err = l.direct.Write(frame)
		l.lost = err
	} else {
		_, err = l.file.WriteAt(frame, l.end)
	}
	if err != nil {
		return err
	}
	l.end += int64(len(frame))
	if unstarted := l.end - l.started; l.direct == nil && unstarted >= writeOutBytes {
		disk.StartWriting(l.file, l.started, unstarted)
		l.started = l.end
	}
	return nil
}

// fillPage ends the file at a whole page, with a frame of zeros to which nothing points.
func (l *lane) fillPage() error {
	gap := -l.end & (disk.PageBytes - 1)
	if gap == 0 {
		return nil
	} else if gap <= frameHeaderBytes {
		gap += disk.PageBytes
	}
	return l.append(make([]byte, gap))
}

// bypassCache has further frames go past the system's cache, unless too many lanes do so.
func (l *lane) bypassCache() error {
	if l.direct != nil || l.lost != nil {
		return l.lost
	}
	select {
	case l.directs <- struct{}{}:
	default:
		return nil
	}
	if err := l.fillPage(); err != nil {
		<-l.directs
		return err
	}
	l.direct = disk.NewDirect(l.file, l.end)
	return nil
}

// flush makes every frame readable, and has further ones go through the system's cache.
func (l *lane) flush() error {
	if l.direct != nil {
		l.lost = cmp.Or(l.lost, l.fillPage(), l.direct.Close())
		l.direct, l.started = nil, l.end
		<-l.directs
	}
	return l.lost
}

func (l *lane) sync() error {
	if err := l.flush(); err != nil || l.synced == l.end {
		return err
	}
	l.synced = l.end
	return l.file.SyncData()
}
