package purchase

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func limitedTo(stock Quantity) Terms { return Terms{Stock: &stock} }

func TestWhatIsStuckHoldsUpOnlyThoseWhoNeedIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		holds string
		waits []Request
	}{
		"an open ANALYZE": {`ANALYZE`, nil},
		"the turn":        {gateInTurn, nil},
		"an item":         {gateInTurn + `; SELECT FROM stock WHERE item_id = 'relic' FOR UPDATE`, []Request{{Command: buy("relic", 1)}, {Command: append(buy("crown", 1), buy("relic", 1)...)}}},
		"a user":          {`SELECT FROM wallets WHERE user_id = 'ann' FOR UPDATE`, []Request{{User: "ann", Command: buy("crown", 1)}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := migratedPool(t)
			shop := newShop(pool, Config{})
			list(t, shop, "potion", Terms{})
			list(t, shop, "relic", limitedTo(1000))
			list(t, shop, "crown", limitedTo(1000))
			first := Request{User: "ann", Key: "first", Command: append(buy("crown", 1), buy("relic", 1)...)}
			_, err := shop.Submit(t.Context(), first)
			require.NoError(t, err)
			release := hold(t, pool, c.holds)

			// These resend until they get through, as clients do.
			var waiters sync.WaitGroup
			var through atomic.Int64
			for n := range 20 * len(c.waits) {
				waiters.Go(func() {
					request := c.waits[n%len(c.waits)]
					if request.Key = Key(fmt.Sprint(n)); request.User == "" {
						request.User = UserID(fmt.Sprint("waiter", n))
					}
					outcome, err := shop.Submit(t.Context(), request)
					for ; err == ErrOverloaded; outcome, err = shop.Submit(t.Context(), request) { //nolint:errorlint // it is never wrapped
						assert.Nil(t, outcome.Operation)
					}
					assert.NoError(t, err)
					assert.NotNil(t, outcome.Operation)
					through.Add(1)
				})
			}
			for n := range 30 {
				assert.Nil(t, submit(t, shop, UserID(fmt.Sprint(n)), buy([]ItemID{"crown", "potion"}[n%2], 1)).Refusal)
			}
			if c.waits == nil {
				assert.Nil(t, submit(t, shop, "ann", buy("relic", 1)).Refusal)
			}
			replay, err := shop.Submit(t.Context(), first)
			require.NoError(t, err)
			assert.True(t, replay.Replayed)
			assert.Zero(t, through.Load())
			release()
			waiters.Wait()
		})
	}
}
