package database

import (
	"errors"
	"slices"
	"time"

	"ebb/checkpoint"
)

func (db *Database) retention() checkpoint.Retention {
	return checkpoint.Retention{Count: db.CheckpointsRetained, History: db.CheckpointHistory}
}

// inferHistory spares the daily checkpoints of a folder that is started without the flag that made them.
func (db *Database) inferHistory() {
	const day = 24 * time.Hour
	for _, m := range db.Checkpoints.All() {
		if age := time.Duration(db.Now()-m.CompletedAt) * time.Microsecond; m.Daily {
			db.CheckpointHistory = max(db.CheckpointHistory, age.Truncate(day)+day)
		}
	}
	if db.CheckpointHistory != 0 {
		db.Log.Warn("the folder has daily checkpoints, so their history goes on; --checkpoint-history sets its length, or ends it with off", "days", int(db.CheckpointHistory/day))
	}
}

// retain deletes old checkpoints, and what only they needed of the journal. A failure
// holds nothing up, and the next call tries again. It needs db.checkpointing.
func (db *Database) retain() {
	oldest, err := db.Checkpoints.Retain(db.retention(), db.Now())
	defer db.checkpointsChanged()
	if oldest != nil {
		err = errors.Join(err, db.Journal.Trim(oldest.ID, oldest.Commit))
	}
	if err != nil {
		db.Report("deleting old checkpoints", err)
	}
}

// retainPeriodically lets the history of an idle database run out.
func (db *Database) retainPeriodically() {
	db.every(db.CheckpointInterval, nil, "deleting old checkpoints", func() error {
		all := db.Checkpoints.All()
		if slices.ContainsFunc(all, func(m *checkpoint.Manifest) bool { return m.Daily }) && len(db.retention().Kept(all, db.Now())) < len(all) {
			db.betweenCheckpoints(db.retain)
		}
		return nil
	})
}
