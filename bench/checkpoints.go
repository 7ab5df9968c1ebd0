package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"ebb/test/ebbserver"
)

type checkpointsCommand struct {
	StateMiB int64         `default:"2048" name:"state-mib" help:"Size of the state, as a checkpoint counts it."`
	Rounds   int           `default:"20" help:"Times to change 1% of the keys and take a checkpoint."`
	Kills    int           `default:"2" help:"Kills under each kind of load."`
	LoadFor  time.Duration `default:"4s" help:"How long a load runs before its kill, on average."`
}

const checkpointsSchema = `
CREATE STREAM events (k bigint, amount bigint, note text) WITH (retention = '10 seconds');
CREATE MATERIALIZED VIEW totals AS SELECT k, count(*) AS n, sum(amount), max(note) FROM events GROUP BY k;
CREATE MATERIALIZED VIEW written AS SELECT count(*) AS n FROM events WHERE note <> ''`

const (
	noteBytes  = 160
	commitRows = 10_000
)

// checkpointsRun is a server with the keys from 1 to keys in its view.
type checkpointsRun struct {
	ctx    context.Context
	server *ebbserver.Server
	conn   *pgx.Conn
	keys   atomic.Int64
	// rows counts those that write has had acknowledged.
	rows atomic.Int64
}

func (c *checkpointsCommand) Run(b *bench) error {
	return b.withEbb(func(server *ebbserver.Server, conn *pgx.Conn) error {
		r := &checkpointsRun{ctx: b.ctx, server: server, conn: conn}
		if err := r.fill(c.StateMiB << 20); err != nil {
			return err
		}
		var shares []float64
		var holdUp time.Duration
		for range c.Rounds {
			share, longest, err := r.changeAndSave()
			if err != nil {
				return err
			}
			progress("a checkpoint added %.2f%%, and the longest write took %v", 100*share, longest)
			shares, holdUp = append(shares, 100*share), max(holdUp, longest)
		}
		if slices.Sort(shares); len(shares) > 0 {
			fmt.Printf("1%% of the keys changed, %d times: a checkpoint added %.2f%% of the full size at the median, and %.2f%% at most\n",
				len(shares), shares[len(shares)/2], shares[len(shares)-1])
			fmt.Printf("longest write during those checkpoints: %.1f ms\n", holdUp.Seconds()*1000)
		}
		return c.kill(r)
	})
}

func (c *checkpointsCommand) kill(r *checkpointsRun) error {
	for _, load := range []struct {
		name string
		// resident is the percentage of the newest keys that is in memory when the load begins.
		resident int64
		key      func() int64
	}{
		{"one key", 0, func() int64 { return 1 }},
		{"the newest 1% of keys", 1, r.amongNewest(1)},
		{"the newest 10%", 10, r.amongNewest(10)},
		{"all keys", 0, r.amongNewest(100)},
		{"new keys, in order", 0, func() int64 { return r.keys.Add(1) }},
		{"new keys, at random", 0, rand.Int64},
	} {
		var longest time.Duration
		for range c.Kills {
			// The worst case is keys that the load finds in memory, and the replay does not.
			if err := r.changeNewest(load.resident); err != nil {
				return err
			}
			took, err := r.killUnder(load.key, c.LoadFor/2+rand.N(c.LoadFor))
			if err != nil {
				return err
			}
			longest = max(longest, took)
		}
		fmt.Printf("from SIGKILL to a fresh read, under full load on %s: %.2f s at most\n", load.name, longest.Seconds())
	}
	return nil
}

func (r *checkpointsRun) amongNewest(percent int64) func() int64 {
	return func() int64 { return r.keys.Load() - rand.Int64N(r.keys.Load()*percent/100) }
}

// write sends commits on two connections, as fast as they are taken, until there have been rows rows.
func (r *checkpointsRun) write(rows int64, key func() int64) error {
	var left atomic.Int64
	left.Store(rows)
	var writers errgroup.Group
	for range 2 {
		conn, err := pgconn.Connect(r.ctx, r.server.URL())
		if err != nil {
			return errors.Join(err, writers.Wait())
		}
		writers.Go(func() (err error) {
			defer conn.Close(r.ctx)
			var text []byte
			for n := left.Add(-commitRows) + commitRows; n > 0 && err == nil; n = left.Add(-commitRows) + commitRows {
				text = text[:0]
				for range min(n, commitRows) {
					text = append(appendNote(append(strconv.AppendInt(text, key(), 10), "\t1\t"...)), '\n')
				}
				if _, err = conn.CopyFrom(r.ctx, bytes.NewReader(text), "COPY events FROM STDIN"); err == nil {
					r.rows.Add(min(n, commitRows))
				}
			}
			return err
		})
	}
	return writers.Wait()
}

var letters = func() []byte {
	text := make([]byte, 1<<20)
	for i := range text {
		text[i] = 'a' + byte(rand.IntN(26))
	}
	return text
}()

func appendNote(text []byte) []byte {
	return append(text, letters[rand.IntN(len(letters)-noteBytes):][:noteBytes]...)
}

// fill adds keys until a checkpoint has this many bytes.
func (r *checkpointsRun) fill(bytes int64) error {
	_, err := r.conn.Exec(r.ctx, checkpointsSchema)
	for full := int64(0); err == nil && full < bytes; {
		if err = r.write((bytes-full)/(noteBytes+40)+1000, func() int64 { return r.keys.Add(1) }); err == nil {
			full, err = r.checkpoint()
		}
		progress("%d keys take %d MiB", r.keys.Load(), full>>20)
	}
	return err
}

// checkpoint takes one, and returns its full size.
func (r *checkpointsRun) checkpoint() (full int64, err error) {
	if _, err = r.conn.Exec(r.ctx, "CHECKPOINT"); err == nil {
		err = r.conn.QueryRow(r.ctx, "SELECT full_size_bytes FROM ebb_checkpoints ORDER BY id DESC LIMIT 1").Scan(&full)
	}
	return full, err
}

func (r *checkpointsRun) changeNewest(percent int64) error {
	var changed atomic.Int64
	return r.write(r.keys.Load()*percent/100, func() int64 { return r.keys.Load() + 1 - changed.Add(1) })
}

// changeAndSave changes the newest 1% of the keys, and takes a checkpoint beside one-row
// writes. The share also counts any checkpoint that the server took meanwhile.
func (r *checkpointsRun) changeAndSave() (share float64, longestWrite time.Duration, err error) {
	var before, added int64
	if err := r.conn.QueryRow(r.ctx, "SELECT max(id) FROM ebb_checkpoints").Scan(&before); err != nil {
		return 0, 0, err
	}
	if err := r.changeNewest(1); err != nil {
		return 0, 0, err
	}
	prober, err := pgx.Connect(r.ctx, r.server.URL())
	if err != nil {
		return 0, 0, err
	}
	defer prober.Close(r.ctx)
	var saved atomic.Bool
	var probing errgroup.Group
	probing.Go(func() (err error) {
		for err == nil && !saved.Load() {
			start := time.Now()
			_, err = prober.Exec(r.ctx, "INSERT INTO events VALUES ($1, 1, '')", r.keys.Load())
			longestWrite = max(longestWrite, time.Since(start))
		}
		return err
	})
	full, err := r.checkpoint()
	saved.Store(true)
	if err = errors.Join(err, probing.Wait()); err == nil {
		err = r.conn.QueryRow(r.ctx, "SELECT sum(size_bytes)::bigint FROM ebb_checkpoints WHERE id > $1", before).Scan(&added)
	}
	return float64(added) / float64(full), longestWrite, err
}

// killUnder returns the time from a kill to a read that has every acknowledged commit.
func (r *checkpointsRun) killUnder(key func() int64, after time.Duration) (took time.Duration, err error) {
	stopped, before := make(chan error, 1), r.rows.Load()
	go func() { stopped <- r.write(1<<62, key) }()
	select {
	case err := <-stopped:
		return 0, err
	case <-time.After(after):
	}
	killed := time.Now()
	r.server.Kill()
	<-stopped
	if err := r.server.Restart(); err != nil {
		return 0, err
	}
	if r.conn, err = pgx.Connect(r.ctx, r.server.URL()); err != nil {
		return 0, err
	}
	var seen int64
	if err := r.conn.QueryRow(r.ctx, "SELECT written.n FROM written, totals WHERE k = 1").Scan(&seen); err != nil {
		return 0, err
	}
	if took = time.Since(killed); seen < r.rows.Load() {
		return 0, fmt.Errorf("the view has %d rows, and %d were acknowledged", seen, r.rows.Load())
	}
	progress("killed after %v at %.0f rows/s; a fresh read took %v", after.Round(time.Millisecond), float64(seen-before)/after.Seconds(), took)
	r.rows.Store(seen)
	return took, nil
}
