package exec

import (
	"errors"
	"sync"
	"sync/atomic"

	"ebb/internal/batch"
	"ebb/internal/crew"
)

// produce runs work for each part and passes the batches that they put out to consume,
// in order and on the calling goroutine. Consecutive parts make up a task. One that runs
// far ahead waits, so output of any size takes bounded memory.
func (r *runtime) produce(parts []int, rows int, newOutput func(send func(*batch.Batch) error) *output,
	consume func(*batch.Batch) error, work func(part int, out *output) error,
) error {
	const fewestTasks = 8
	tasks, workers := 1, r.workers
	if rows >= parallelRows {
		tasks = min(max(rows/taskRows, fewestTasks), len(parts))
	}
	// A query with one worker may call functions that change its session.
	if tasks > 1 && r.space != nil && (workers > 1 || !r.once()) {
		workers *= r.space.Overlap()
	}
	if workers == 1 || tasks == 1 {
		for task := range tasks { // batches end where they would with more workers
			if err := runParts(shareOf(parts, task, tasks), newOutput(consume), work); err != nil {
				return err
			}
		}
		return nil
	}

	p := &production{consume: consume, tasks: make([]taskOutput, tasks)}
	p.moved.L = &p.mu
	p.work = func(task int, send func(*batch.Batch) error) error {
		return runParts(shareOf(parts, task, tasks), newOutput(send), work)
	}
	if r.space != nil && !r.once() { // queries are many, and get none
		p.spareBytes = r.space.SpareBytes()
	}
	defer p.stop()
	for range min(workers, tasks) - 1 {
		crew.Go(func() { p.runTasks(false) })
	}
	p.runTasks(true)
	crew.Await(func() bool { return p.running.Load() == 0 })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deliver(func() bool { return true })
	return p.err
}

// shareOf returns one of some even shares of a list.
func shareOf[T any](list []T, share, shares int) []T {
	return list[share*len(list)/shares : (share+1)*len(list)/shares]
}

func runParts(parts []int, out *output, work func(part int, out *output) error) error {
	for _, part := range parts {
		if err := work(part, out); err != nil {
			return err
		}
	}
	return out.end()
}

// production is a call of produce on several workers. The caller leads: it runs tasks
// as its helpers do, and in between delivers what is ready. So nobody is woken to take a batch.
type production struct {
	work    func(task int, send func(*batch.Batch) error) error
	consume func(*batch.Batch) error

	mu    sync.Mutex
	moved sync.Cond
	tasks []taskOutput
	// begun counts the tasks that have been taken on, running those of them that have
	// not ended, and delivered those whose output has all been consumed.
	begun, delivered int
	running          atomic.Int32
	// spareBytes is how much further the tasks may run ahead together. Without it,
	// those with much to put out would take turns.
	spareBytes int
	// err is the first failure in order of task. It stops them all.
	err error
}

// taskOutput holds what a task has put out, until its turn comes.
type taskOutput struct {
	waiting []sizedBatch
	ended   bool
	err     error
}

type sizedBatch struct {
	*batch.Batch
	bytes int
}

var errAbandoned = errors.New("the consumer has stopped")

func (p *production) runTasks(leads bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.err == nil && p.begun < len(p.tasks) {
		i := p.begun
		task := &p.tasks[i]
		p.begun++
		p.running.Add(1)
		task.err = p.unlocked(func() error {
			return p.work(i, func(b *batch.Batch) error { return p.put(task, b, leads) })
		})
		task.ended = true
		p.running.Add(-1)
		if p.moved.Broadcast(); leads {
			p.deliver(func() bool { return false })
		}
	}
}

// unlocked calls f without p.mu.
func (p *production) unlocked(f func() error) error {
	p.mu.Unlock()
	defer p.mu.Lock()
	return Guard(f)
}

// put adds to a task's output, and returns once the task is not too far ahead.
func (p *production) put(task *taskOutput, b *batch.Batch, leads bool) error {
	const alwaysAllowed = 2
	bytes := b.Size() + 1
	tooFarAhead := func() bool { return len(task.waiting) > alwaysAllowed && p.spareBytes < 0 }
	p.mu.Lock()
	defer p.mu.Unlock()
	task.waiting = append(task.waiting, sizedBatch{b, bytes})
	p.spareBytes -= bytes
	if p.moved.Broadcast(); leads {
		p.deliver(tooFarAhead)
	}
	for p.err == nil && tooFarAhead() {
		p.moved.Wait()
	}
	if p.err != nil {
		return errAbandoned
	}
	return nil
}

// deliver consumes the batches whose turn has come, and waits for further ones while
// it must. It is for the leader, and needs p.mu.
func (p *production) deliver(mustWait func() bool) {
	for p.err == nil && p.delivered < len(p.tasks) {
		switch task := &p.tasks[p.delivered]; {
		case len(task.waiting) > 0:
			next := task.waiting[0]
			task.waiting[0], task.waiting = sizedBatch{}, task.waiting[1:]
			p.spareBytes += next.bytes
			p.moved.Broadcast()
			p.err = p.unlocked(func() error { return p.consume(next.Batch) })
		case task.ended:
			p.err = task.err
			p.delivered++
		case mustWait():
			p.moved.Wait()
		default:
			return
		}
	}
}

// stop waits for the tasks that a failure has left running.
func (p *production) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.moved.Broadcast(); p.running.Load() > 0; {
		p.moved.Wait()
	}
}
