package main

import (
	"errors"
	"log/slog"
	"math"
	"os"
	"time"

	"ebb/internal/engine/database"
	"ebb/sql/types"
	"ebb/sql/types/calendar"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"
)

// serverFlags are those of every command that runs a server.
type serverFlags struct {
	tlsFlags
	consoleFlags
	Listen              string     `default:"127.0.0.1:5454" help:"Address for Postgres clients."`
	MaxConnections      int        `default:"1000" help:"Most sessions at once. The last three are kept for the first user."`
	Memory              byteSize   `default:"1GiB" help:"Memory for the whole process."`
	Workers             int        `default:"${cores}" help:"Cores to use."`
	CheckpointInterval  duration   `default:"10s" help:"Time between checkpoints."`
	CheckpointsRetained int        `default:"3" help:"Checkpoints to keep."`
	CheckpointHistory   history    `placeholder:"DURATION" help:"Also keep the last checkpoint of each day for this long, such as 7d (default off, unless the folder has some)."`
	Archive             string     `placeholder:"URL" help:"Copy checkpoints to this folder, or to s3://bucket/prefix."`
	ResumeSinks         bool       `help:"Let the Kafka sinks of a restored database write."`
	AllowDamagedStreams bool       `help:"Start although files of streams are damaged; reading their rows fails."`
	Clock               instant    `placeholder:"TIME" help:"Freeze the clock at this time, for tests; ebb_advance_clock() moves it."`
	ResetPassword       bool       `help:"Set the password anew, as a first start does."`
	CPUProfile          string     `name:"cpu-profile" placeholder:"FILE" help:"Write a profile of the whole run, for go tool pprof."`
	LogLevel            slog.Level `default:"info" help:"Least level to log: debug, info, warn or error."`
	LogFormat           string     `default:"text" enum:"text,json" help:"Form of the log: text or json."`
}

const minMemoryBytes = 1 << 20

// Validate implements kong's check of parsed flags.
func (f *serverFlags) Validate() error {
	switch {
	case f.Memory < minMemoryBytes:
		return errors.New("--memory must be 1MiB or more")
	case f.MaxConnections < 1:
		return errors.New("--max-connections must be 1 or more")
	case f.Workers < 1:
		return errors.New("--workers must be 1 or more")
	case f.CheckpointInterval <= 0:
		return errors.New("--checkpoint-interval must be more than 0")
	case f.CheckpointsRetained < 1:
		return errors.New("--checkpoints-retained must be 1 or more")
	}
	return nil
}

func (f *serverFlags) config(dir string) database.Config {
	return database.Config{
		FS: vfs.Default, Dir: dir, MemoryBytes: int64(f.Memory), Workers: f.Workers,
		CheckpointInterval: time.Duration(f.CheckpointInterval), CheckpointsRetained: f.CheckpointsRetained,
		CheckpointHistory: time.Duration(f.CheckpointHistory.duration), InferHistory: !f.CheckpointHistory.given, ResumeSinks: f.ResumeSinks,
		FrozenAt: f.Clock.at, AllowDamagedStreams: f.AllowDamagedStreams,
		Log: f.logger(),
	}
}

func (f *serverFlags) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	*b = byteSize(min(bytes, math.MaxInt64/2))
	return err
}

// duration is spelled as in SQL options.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	micros, err := types.ParseDuration(string(text))
	*d = duration(min(micros, math.MaxInt64/1000) * 1000)
	return err
}

// history is a duration, or off.
type history struct {
	duration
	given bool
}

func (h *history) UnmarshalText(text []byte) error {
	if *h = (history{given: true}); string(text) == "off" {
		return nil
	}
	return h.duration.UnmarshalText(text)
}

// instant is spelled as a timestamptz.
type instant struct{ at time.Time }

func (t *instant) UnmarshalText(text []byte) error {
	value, err := types.Parse(types.TimestampTZ, text, types.Style{Now: time.Now().UnixMicro()})
	if err == nil && !calendar.IsFinite(value.Word) {
		err = errors.New("the time must be finite")
	}
	t.at = time.UnixMicro(value.Word)
	return err
}
