package purchase

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/txretry/txretrytest"
)

// One shop takes each list a request at a time, reading every key and holding. Another
// takes it in random groups, and loses every first attempt. They must answer and store the same.
func TestAnyGroupingEqualsOneAtATime(t *testing.T) {
	t.Parallel()
	losing := txretrytest.New(t, migratedPool(t), txretrytest.Lose(1))
	single, grouped := newShop(t), NewShop(losing.Pool, losing.Pool, Config{})
	seen := map[problem.Code]bool{}
	for seed := range uint64(12) {
		cuts := rand.New(rand.NewPCG(seed, 1))
		want := playRandomList(t, single, seed, func() int { return 1 })
		got := playRandomList(t, grouped, seed, func() int { return 1 + cuts.IntN(30) })
		require.Equal(t, want, got, "seed %d", seed)
		for _, outcome := range want {
			seen[codeOf(outcome)] = true
		}
	}
	assert.Equal(t, storedState(t, single), storedState(t, grouped))
	assert.Positive(t, losing.Retries())
	for _, code := range []problem.Code{
		"", problem.InsufficientFunds, problem.InsufficientItems, problem.SoldOut, problem.LimitReached, problem.PriceChanged, problem.BalanceLimit,
		problem.AlreadyRefunded, problem.GoodsConsumed, problem.ItemNotFound, problem.KeyReused, problem.InventoryLimit,
	} {
		assert.True(t, seen[code], "the lists never led to %q", code)
	}
}

// playRandomList returns the outcomes, less their ids and times.
func playRandomList(t *testing.T, shop *Shop, seed uint64, groupSize func() int) []Outcome {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	name := func(kind string, n int) string { return fmt.Sprintf("%d-%s%d", seed, kind, n) }
	list(t, shop, Item{ID: ItemID(name("item", 0)), Price: 7})
	list(t, shop, Item{ID: ItemID(name("item", 1)), Price: 3, Stock: new(Quantity(6))})
	list(t, shop, Item{ID: ItemID(name("item", 2)), Price: 0, Currency: "gems", PerUserLimit: new(Quantity(3))})
	list(t, shop, Item{ID: ItemID(name("free", 0))})
	var refundable []Entry
	for n := range 3 {
		submit(t, shop, UserID(name("user", n)), gold(30))
		refundable = append(refundable, submit(t, shop, UserID(name("user", n)), Buy{Item: ItemID(name("item", n)), Quantity: 2}).Entry)
	}
	submit(t, shop, refundable[0].User, Consume{Item: refundable[0].Item, Quantity: 1})

	requests := make([]keyedRequest, 60)
	for i := range requests {
		n, item, quantity := random.IntN(3), ItemID(name("item", random.IntN(4))), Quantity(1+random.IntN(3))
		buy := Buy{Item: item, Quantity: quantity}
		commands := []Command{
			buy, buy, buy, Buy{Item: item, Quantity: 1, ExpectedPrice: new(Amount(7))}, Consume{Item: item, Quantity: quantity},
			Buy{Item: ItemID(name("free", 0)), Quantity: MaxWhole / 2}, gold(9), Debit(gold(11)), Credit{Currency: "gems", Amount: MaxWhole / 2}, Refund{purchase: refundable[n]},
		}
		requests[i] = Request{User: UserID(name("user", n)), Key: Key(name("key", random.IntN(60))), Command: commands[random.IntN(len(commands))]}.keyed()
		if i > 0 && random.IntN(6) == 0 {
			requests[i] = requests[random.IntN(i)]
		}
	}

	var outcomes []Outcome
	for len(requests) > 0 {
		size := min(groupSize(), len(requests))
		decided, err := shop.resolve(t.Context(), requests[:size], &forecast{}, manner{keysChecked: size == 1, allHoldings: size == 1})
		require.NoError(t, err)
		for _, outcome := range decided {
			e := &outcome.Entry
			e.ID, e.RefundOf, e.CreatedAt, e.Attempts = EntryID{}, EntryID{}, time.Time{}, 0
			outcomes = append(outcomes, outcome)
		}
		requests = requests[size:]
	}
	return outcomes
}

func storedState(t *testing.T, shop *Shop) []string {
	t.Helper()
	require.NoError(t, shop.FoldSales(t.Context()))
	rows, _ := shop.pool.Query(t.Context(), `
		SELECT (user_id, currency, balance)::text FROM wallets WHERE balance IS NOT NULL
		UNION ALL SELECT (user_id, item_id, quantity, bought)::text FROM inventory WHERE quantity + bought > 0
		UNION ALL SELECT (item_id, sold)::text FROM items
		UNION ALL SELECT (key_hash, code)::text FROM outcomes WHERE code <> ''
		UNION ALL SELECT user_id || string_agg((kind, amount, balance, item_id, quantity)::text, '' ORDER BY seq) FROM ledger GROUP BY user_id
		UNION ALL SELECT aggregate || string_agg(type || (data::jsonb - 'purchase_id' - 'purchased_at')::text, '' ORDER BY seq)
		          FROM outbox_events GROUP BY aggregate
		ORDER BY 1`)
	state, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	require.NotEmpty(t, state)
	return state
}
