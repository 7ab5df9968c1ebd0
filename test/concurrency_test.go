package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"ebb/test/session"
)

const accountsSchema = `
CREATE TABLE accounts (id int PRIMARY KEY, balance int);
INSERT INTO accounts VALUES (1, 100), (2, 100), (3, 100), (4, 100)`

// onBoth runs a test on Ebb and, to show that it expects the right thing, on PostgreSQL.
func onBoth(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	t.Run("postgres", func(t *testing.T) { test(t, postgresSchema(t)) })
	t.Run("ebb", func(t *testing.T) { test(t, startEbb(t).URL()) })
}

// blocked starts a statement, checks that it waits, and returns a channel for its tag or SQLSTATE.
func (c client) blocked(sql string) <-chan string {
	c.t.Helper()
	outcome := c.start(sql)
	select {
	case got := <-outcome:
		c.t.Fatalf("%s did not wait, and gave %s", sql, got)
	case <-time.After(100 * time.Millisecond):
	}
	return outcome
}

func (c client) start(sql string) <-chan string {
	outcome := make(chan string, 1)
	go func() {
		result, err := c.Run(sql)
		if err != nil {
			result.Tag = "error " + session.Code(err)
		}
		outcome <- result.Tag
	}()
	return outcome
}

func TestWritersOfOneRowWait(t *testing.T) {
	const (
		raise  = "UPDATE accounts SET balance = balance + 1 WHERE id = 1"
		remove = "DELETE FROM accounts WHERE id = 1"
		open   = "INSERT INTO accounts VALUES (0, 7)"
		upsert = open + " ON CONFLICT (id) DO UPDATE SET balance = accounts.balance + excluded.balance"
	)
	cases := []struct {
		first, end, second, outcome string
		rows                        []string
	}{
		{raise, "COMMIT", raise, "UPDATE 1", []string{"1 102"}},
		{raise, "ROLLBACK", raise, "UPDATE 1", []string{"1 101"}},
		{raise, "COMMIT", "DELETE FROM accounts WHERE balance = 100", "DELETE 3", []string{"1 101"}},
		{raise, "COMMIT", raise + " AND balance = 100", "UPDATE 0", []string{"1 101"}},
		{raise, "COMMIT", remove, "DELETE 1", nil},
		{remove, "COMMIT", raise, "UPDATE 0", nil},
		{remove, "COMMIT", "INSERT INTO accounts VALUES (1, 5)", "INSERT 0 1", []string{"1 5"}},
		{remove, "ROLLBACK", "INSERT INTO accounts VALUES (1, 5)", "error 23505", []string{"1 100"}},
		{open, "COMMIT", open, "error 23505", []string{"0 7", "1 100"}},
		{open, "ROLLBACK", open, "INSERT 0 1", []string{"0 7", "1 100"}},
		{open, "COMMIT", open + " ON CONFLICT DO NOTHING", "INSERT 0 0", []string{"0 7", "1 100"}},
		{open, "COMMIT", upsert, "INSERT 0 1", []string{"0 14", "1 100"}},
		{raise, "", raise, "UPDATE 1", []string{"1 101"}}, // the first client goes away
	}
	onBoth(t, func(t *testing.T, url string) {
		for _, c := range cases {
			first, second := connect(t, url), connect(t, url)
			first.must("DROP TABLE IF EXISTS accounts", accountsSchema, "BEGIN", c.first)
			second.expect("SELECT id, balance FROM accounts WHERE id < 2", "1 100") // readers never wait
			outcome := second.blocked(c.second)
			if c.end == "" {
				first.Close()
			} else {
				first.must(c.end)
			}
			got := <-outcome
			rows := second.must("SELECT id, balance FROM accounts WHERE id < 2 ORDER BY id")
			if got != c.outcome || !slices.Equal(rows, c.rows) {
				t.Errorf("%s, after %s; %s: got %s and %q, want %s and %q", c.second, c.first, c.end, got, rows, c.outcome, c.rows)
			}
		}
	})
}

func TestDeadlockEndsOneTransaction(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		a, b := connect(t, url), connect(t, url)
		a.must(accountsSchema, "BEGIN", "UPDATE accounts SET balance = balance + 1 WHERE id = 1")
		b.must("BEGIN", "UPDATE accounts SET balance = balance + 1 WHERE id = 2")
		fromA := a.blocked("UPDATE accounts SET balance = balance + 1 WHERE id = 2")
		fromB := b.start("UPDATE accounts SET balance = balance + 1 WHERE id = 1")
		if got := slices.Sorted(slices.Values([]string{<-fromA, <-fromB})); !slices.Equal(got, []string{"UPDATE 1", "error 40P01"}) {
			t.Fatalf("got %q, want one update and one deadlock", got)
		}
		a.must("COMMIT")
		b.must("COMMIT")
		a.expect("SELECT balance FROM accounts ORDER BY id", "101", "101", "100", "100")
	})
}

// TestTransfers moves money between accounts from several sessions. No update
// may be lost, and every read must find the table, the stream and their views
// as of one commit, no older than the last one acknowledged.
func TestTransfers(t *testing.T) {
	t.Parallel()
	const writers, transfersEach = 4, 150
	url := startEbb(t, "--checkpoint-interval", "100ms").URL()
	reader := connect(t, url)
	reader.must(accountsSchema, `
		CREATE STREAM entries (account int, amount int);
		CREATE MATERIALIZED VIEW money AS SELECT sum(balance) AS total, sum(id * (balance - 100)) AS shift FROM accounts;
		CREATE MATERIALIZED VIEW booked AS SELECT count(*) / 2 AS transfers, coalesce(sum(account * amount), 0) AS shift FROM entries`)

	var acknowledged, finished atomic.Int64
	var group errgroup.Group
	for w := range uint64(writers) {
		c, random := connect(t, url), rand.New(rand.NewPCG(*firstSeed, w))
		group.Go(func() error {
			defer finished.Add(1)
			for range transfersEach {
				if err := transfer(c.Session, random); err != nil {
					return err
				}
				acknowledged.Add(1)
			}
			return nil
		})
	}
	defer func() { check(t, group.Wait()) }()
	for done := false; !done; {
		done = finished.Load() == writers
		reader.expect(fmt.Sprintf(`
			SELECT total, transfers >= %d, money.shift - booked.shift,
			       money.shift - (SELECT sum(id * (balance - 100)) FROM accounts), 2 * transfers - (SELECT count(*) FROM entries)
			FROM money, booked`, acknowledged.Load()), "400 t 0 0 0")
	}
	reader.expect("SELECT transfers FROM booked", fmt.Sprint(writers*transfersEach))
}

// transfer takes its two rows in any order, and starts over after a deadlock.
func transfer(s *session.Session, random *rand.Rand) (err error) {
	from, to, amount := 1+random.IntN(4), 1+random.IntN(4), 1+random.IntN(9)
	for _, sql := range []string{
		"BEGIN",
		fmt.Sprintf("UPDATE accounts SET balance = balance - %d WHERE id = %d", amount, from),
		fmt.Sprintf("INSERT INTO entries VALUES (%d, %d), (%d, %d)", from, -amount, to, amount),
		fmt.Sprintf("UPDATE accounts SET balance = balance + %d WHERE id = %d", amount, to),
		"COMMIT",
	} {
		if _, err = s.Run(sql); err != nil {
			break
		}
	}
	if session.Code(err) == "40P01" {
		if _, err = s.Run("ROLLBACK"); err == nil {
			return transfer(s, random)
		}
	}
	return err
}
