package purchase

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/txretry"
)

func TestDifferentUsersDoNotConflict(t *testing.T) {
	t.Parallel()
	for name, strangers := range map[string]int{"tiny analysed database": 1, "large database": 50_000} {
		t.Run(name, func(t *testing.T) {
			pool := migratedPool(t)
			var attempts, retries atomic.Int64
			config := Config{Writers: 2, Observe: func(_ context.Context, _ []Request, attempt txretry.Attempt) {
				if attempts.Add(1); attempt.Outcome == txretry.Retried {
					retries.Add(1)
				}
			}}
			shops := []*Shop{newShop(pool, config), newShop(pool, config)}
			list(t, shops[0], "gem", Terms{PerUserLimit: new(Quantity(99))})
			_, err := pool.Exec(t.Context(), fmt.Sprintf(`
				INSERT INTO wallets SELECT 'u' || n, 'gold' FROM generate_series(1, %d) n;
				INSERT INTO inventory SELECT user_id, 'gem' FROM users;
				ANALYZE`, strangers))
			require.NoError(t, err)

			var buyers sync.WaitGroup
			for buyer := range 32 {
				buyers.Go(func() {
					for round := range 30 {
						user := UserID(fmt.Sprint("u", round%5*32+buyer))
						outcome, err := shops[buyer%2].Submit(t.Context(), Request{User: user, Key: Key(fmt.Sprint(round)), Command: buy("gem", 1)})
						assert.NoError(t, err)
						assert.Nil(t, outcome.Refusal)
					}
				})
			}
			buyers.Wait()
			assert.GreaterOrEqual(t, attempts.Load(), int64(60))
			assert.Zero(t, retries.Load())
		})
	}
}

func TestStockCountsWhatWasSoldWhileUnlimited(t *testing.T) {
	t.Parallel()
	shop := newShop(migratedPool(t), Config{})
	list(t, shop, "gem", Terms{})
	submit(t, shop, "ann", buy("gem", 3))
	require.NoError(t, shop.FoldSales(t.Context()))
	last := submit(t, shop, "bob", buy("gem", 4))
	assert.Equal(t, Sum("7"), list(t, shop, "gem", Terms{}).Sold, "folded and unfolded sales together")

	_, err := shop.EditCatalogue(t.Context(), Edit{Item: "gem", Terms: Terms{Name: "Gem", Price: new(Amount(0)), Stock: new(Quantity(6))}})
	var refusal *problem.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, problem.StockBelowSold, refusal.Code)

	limited := limitedTo(8)
	assert.EqualValues(t, 1, *list(t, shop, "gem", limited).Remaining)
	assert.Equal(t, problem.SoldOut, codeOf(submit(t, shop, "ann", buy("gem", 2))))
	assert.Nil(t, submit(t, shop, "ann", buy("gem", 1)).Refusal)
	assert.EqualValues(t, 0, *list(t, shop, "gem", limited).Remaining, "the same item again is no restock")
	submit(t, shop, "bob", Refund{purchase: last.Operation, Reason: "mistake"})
	assert.EqualValues(t, 4, *list(t, shop, "gem", limited).Remaining)
}

func TestOnlyOldRefusalsExpire(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)
	shop := newShop(pool, Config{})
	ask := func(key Key, command Command) Outcome {
		outcome, err := shop.Submit(t.Context(), Request{User: "ann", Key: key, Command: command})
		require.NoError(t, err)
		return outcome
	}
	age := func(by string) {
		_, err := pool.Exec(t.Context(), `UPDATE outcomes SET refused_at = refused_at - $1::text::interval`, by)
		require.NoError(t, err)
	}
	debit := Debit{Currency: "gold", Amount: 5, Reason: "fine"}
	ask("old", debit)
	age("2 hours")
	ask("recent", debit)
	ask("paid", gold(5))
	age("23 hours")

	pruned, err := shop.PruneRefusals(t.Context(), time.Second, 10)
	require.NoError(t, err)
	assert.EqualValues(t, 1, pruned, "a shorter age than the promise is ignored")
	assert.True(t, ask("paid", gold(5)).Replayed)
	assert.Equal(t, problem.InsufficientFunds, codeOf(ask("recent", debit)))
	assert.Nil(t, ask("old", debit).Refusal)
}

func TestRequestsPastTheBoundAreRefused(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)
	shop := newShop(pool, Config{MaxWaiting: 3})
	blocker, err := pool.Begin(t.Context())
	require.NoError(t, err)
	_, err = blocker.Exec(t.Context(), gateAlone)
	require.NoError(t, err)

	results := make(chan error)
	for n := range 5 {
		go func() {
			_, err := shop.Submit(t.Context(), Request{User: "ann", Key: Key(fmt.Sprint(n)), Command: gold(1)})
			results <- err
		}()
	}
	for range 2 {
		require.ErrorIs(t, <-results, ErrOverloaded)
	}
	require.NoError(t, blocker.Rollback(t.Context()))
	for range 3 {
		require.NoError(t, <-results)
	}
	assert.EqualValues(t, 4, *submit(t, shop, "ann", gold(1)).Operation.Lines[0].Balance)
}

func TestARewardIsPaidWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)
	shop := newShop(pool, Config{})
	submit(t, shop, "rich", gold(MaxWhole))
	reward := Goods{Currencies: map[Currency]Amount{"gems": 2, "gold": 5}, Items: map[ItemID]Quantity{"hat": 1}}

	outcomes, err := txretry.Run(t.Context(), pool, func(ctx context.Context, tx *txretry.Tx) ([]Outcome, error) {
		BeginPaying(tx)
		outcomes, _, err := Pay(ctx, tx, []Payment{{User: "rich", Campaign: "sorry", Goods: reward}, {User: "ann", Campaign: "sorry", Goods: reward}})
		return outcomes, err
	})
	require.NoError(t, err)
	assert.Equal(t, problem.BalanceLimit, codeOf(outcomes[0]))
	assert.Nil(t, outcomes[1].Refusal)
	for user, want := range map[UserID]map[Currency]Amount{"rich": {"gold": MaxWhole}, "ann": reward.Currencies} {
		balances, err := shop.Balances(t.Context(), user)
		require.NoError(t, err)
		assert.Equal(t, want, balances)
	}
	assert.Equal(t, 1, count(t, pool, `SELECT sum(quantity + bought) FROM inventory`))
}

func TestTheSchemaBacksTheMoneyPromise(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)
	shop := newShop(pool, Config{})
	list(t, shop, "gem", Terms{Stock: new(Quantity(1))})
	submit(t, shop, "ann", buy("gem", 1))
	for sql, refusal := range map[string]string{
		`UPDATE wallets SET balance = -1`:    "balance_in_range",
		`UPDATE inventory SET quantity = -1`: "quantity_in_range",
		`UPDATE stock SET sold = 2`:          "stock_never_exceeded",
		`UPDATE ledger SET amount = 1`:       "append-only",
		`DELETE FROM ledger`:                 "append-only",
	} {
		_, err := pool.Exec(t.Context(), sql)
		assert.ErrorContains(t, err, refusal, sql)
	}
}
