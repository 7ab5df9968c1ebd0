package password

import (
	"context"
	"hash/maphash"
	"maps"
	"net/netip"
	"sync"
	"time"

	"ebb/sql/sqlerr"
)

// A wrong password puts its guesser in debt, which time pays off. A client that waits for
// its refusals stays clear of maxDebt. One that does not is no longer told, at maxDebt,
// whether a password is right, so more connections gain it nothing.
const (
	// pairCost is charged to the address for that user, and sharedCost both to the
	// address for all users and to the user for all addresses.
	pairCost   = time.Second
	sharedCost = pairCost / 10
	// A refusal comes once the debt is down to freeDebt.
	freeDebt = 3 * pairCost
	maxDebt  = 20 * time.Second
	// maxDebtors bounds the table. Past it, a new debt takes the place of any other.
	maxDebtors = 1 << 16
)

// Guesses limits the rate of wrong passwords. What one address does never keeps another
// from logging in. The zero Guesses is ready for use.
type Guesses struct {
	// Clock, if set, stands in for time.Now.
	Clock func() time.Time

	mu sync.Mutex
	// paid says when each debt ends.
	paid  map[debtor]time.Time
	swept time.Time
}

// debtor is a user at an address, or with only one of them set, all that it takes part in.
type debtor struct {
	address netip.Prefix
	user    uint64
}

var userSeed = maphash.MakeSeed()

func debtorOf(from, user string) debtor {
	const siteBits = 64 // of IPv6, within which a host can pick any address
	hostAndPort, _ := netip.ParseAddrPort(from)
	host := hostAndPort.Addr().Unmap()
	address, _ := host.Prefix(min(host.BitLen(), siteBits))
	return debtor{address, maphash.String(userSeed, user) | 1}
}

// Check runs verify, which checks a password given from a host and port, and returns its
// verdict. It holds a refusal back, unless ctx ends. If there have been too many, it gives
// no verdict and fails with 53300.
func (g *Guesses) Check(ctx context.Context, from, user string, verify func() error) error {
	pair := debtorOf(from, user)
	if _, err := g.charge(pair, false); err != nil {
		return err
	}
	verdict := verify()
	// Many may have come this far together.
	debt, err := g.charge(pair, verdict != nil)
	if err != nil {
		return err
	}
	if verdict != nil && debt > freeDebt {
		select {
		case <-time.After(min(debt, maxDebt) - freeDebt):
		case <-ctx.Done():
		}
	}
	return verdict
}

// charge fails if a guesser may not try. Otherwise it returns its debt, after any wrong password.
func (g *Guesses) charge(pair debtor, wrong bool) (time.Duration, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now, address, user := g.now(), debtor{address: pair.address}, debtor{user: pair.user}
	if max(g.debt(pair, now), g.debt(address, now)) >= maxDebt {
		return 0, sqlerr.New(sqlerr.TooManyConnections, "too many wrong passwords have come from this address").WithHint("Try again in a few seconds.")
	}
	if !wrong {
		return 0, nil
	}
	cost := pairCost
	if g.add(user, sharedCost, now) >= maxDebt {
		// Many addresses are at it. To refuse them all would lock the user out.
		cost = maxDebt
	}
	return max(g.add(pair, cost, now), g.add(address, sharedCost, now)), nil
}

func (g *Guesses) now() time.Time {
	if g.Clock != nil {
		return g.Clock()
	}
	return time.Now()
}

func (g *Guesses) debt(d debtor, now time.Time) time.Duration { return max(g.paid[d].Sub(now), 0) }

// add returns the new debt.
func (g *Guesses) add(d debtor, cost time.Duration, now time.Time) time.Duration {
	debt := min(g.debt(d, now)+cost, 2*maxDebt)
	if _, known := g.paid[d]; !known {
		g.makeRoom(now)
	}
	g.paid[d] = now.Add(debt)
	return debt
}

func (g *Guesses) makeRoom(now time.Time) {
	if g.paid == nil {
		g.paid = map[debtor]time.Time{}
	}
	if now.Sub(g.swept) >= time.Second {
		g.swept = now
		maps.DeleteFunc(g.paid, func(_ debtor, paid time.Time) bool { return !paid.After(now) })
	}
	for other := range g.paid {
		if len(g.paid) < maxDebtors {
			break
		}
		delete(g.paid, other)
	}
}
