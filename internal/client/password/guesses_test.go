package password

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on synctest's clock, and their addresses are only text.

var errWrong = errors.New("wrong")

func wrong() error { return errWrong }
func right() error { return nil }

// guess gives wrong passwords without waiting for an answer, and counts the verdicts.
func guess(g *Guesses, times int, who func(i int) (from, user string)) (verdicts int) {
	gone, hangUp := context.WithCancel(context.Background())
	hangUp()
	for i := range times {
		if from, user := who(i); errors.Is(g.Check(gone, from, user, wrong), errWrong) {
			verdicts++
		}
	}
	return verdicts
}

func TestGuessersAreHeldToARate(t *testing.T) {
	for name, c := range map[string]struct {
		who            func(i int) (from, user string)
		atOnce, minute int
	}{
		"many ports":     {func(i int) (string, string) { return fmt.Sprint("192.0.2.1:", i), "ann" }, 20, 60},
		"one IPv6 site":  {func(i int) (string, string) { return fmt.Sprintf("[2001:db8::%x]:1", i), "ann" }, 20, 60},
		"many users":     {func(i int) (string, string) { return "192.0.2.1:1", fmt.Sprint(i) }, 200, 600},
		"many addresses": {func(i int) (string, string) { return fmt.Sprintf("[2001:db8:%x::]:1", i), "ann" }, 500, 1699},
	} {
		synctest.Test(t, func(t *testing.T) {
			var g Guesses
			atOnce, minute := guess(&g, 500, c.who), 0
			for range 60 {
				time.Sleep(time.Second)
				minute += guess(&g, 500, c.who)
			}
			if atOnce != c.atOnce || minute > c.minute {
				t.Errorf("%s: %d verdicts at once and %d in the next minute, want %d and at most %d", name, atOnce, minute, c.atOnce, c.minute)
			}
			if err := g.Check(t.Context(), "198.51.100.1:1", "ann", right); err != nil {
				t.Errorf("%s: the user, elsewhere, got %v", name, err)
			}
			time.Sleep(maxDebt)
			if from, user := c.who(0); g.Check(t.Context(), from, user, right) != nil {
				t.Errorf("%s: the address stays locked out", name)
			}
		})
	}
}

func TestGuessesThatComeTogetherAllCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Guesses
		var guessers sync.WaitGroup
		var verdicts atomic.Int32
		for range 100 {
			guessers.Go(func() {
				slow := func() error {
					time.Sleep(time.Millisecond)
					return errWrong
				}
				if errors.Is(g.Check(t.Context(), "192.0.2.1:1", "ann", slow), errWrong) {
					verdicts.Add(1)
				}
			})
		}
		if guessers.Wait(); verdicts.Load() != 20 {
			t.Errorf("%d verdicts", verdicts.Load())
		}
	})
}

func TestAClientWithAnOldPasswordLocksNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Guesses
		started := time.Now()
		for i := 1; i <= 100; i++ {
			if err := g.Check(t.Context(), "192.0.2.1:1", "ann", wrong); !errors.Is(err, errWrong) {
				t.Fatalf("wrong password %d got %v", i, err)
			}
			if err := g.Check(t.Context(), "192.0.2.1:2", "ann", right); err != nil {
				t.Fatalf("after %d wrong passwords, the right one got %v", i, err)
			}
			if took, want := time.Since(started), time.Duration(max(i-3, 0))*time.Second; took != want {
				t.Fatalf("%d wrong passwords took %v, want %v", i, took, want)
			}
		}
	})
}

func TestDebtsTakeBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Guesses
		anyone := func(i int) (string, string) { return fmt.Sprintf("[2001:db8:%x::]:1", i), fmt.Sprint(i) }
		if guess(&g, maxDebtors/2, anyone); len(g.paid) != maxDebtors {
			t.Errorf("%d debts are kept", len(g.paid))
		}
		time.Sleep(2 * maxDebt)
		if guess(&g, 1, func(int) (string, string) { return "192.0.2.1:1", "ann" }); len(g.paid) != 3 {
			t.Errorf("%d debts are left", len(g.paid))
		}
	})
}
