package purchase

import (
	"crypto/rand"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/migrations"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func migratedPool(t *testing.T) *pgxpool.Pool {
	t.Helper()
	pool, err := database.Open(t.Context(), testenv.DatabaseURL(t), 8)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, migrations.Apply(t.Context(), pool))
	return pool
}

func list(t *testing.T, shop *Shop, item Item) Listing {
	t.Helper()
	item.Name, item.Active = "The "+string(item.ID), true
	if item.Currency == "" {
		item.Currency = DefaultCurrency
	}
	listing, err := shop.PutItem(t.Context(), item)
	require.NoError(t, err)
	return listing
}

func submit(t *testing.T, shop *Shop, user UserID, command Command) Outcome {
	t.Helper()
	outcome, err := shop.Submit(t.Context(), Request{User: user, Key: Key(rand.Text()), Command: command})
	require.NoError(t, err)
	return outcome
}

func gold(amount Amount) Credit { return Credit{Currency: DefaultCurrency, Amount: amount} }

func codeOf(outcome Outcome) problem.Code {
	if outcome.Refusal == nil {
		return ""
	}
	return outcome.Refusal.Code
}

func count(t *testing.T, pool *pgxpool.Pool, sql string) (n int) {
	t.Helper()
	require.NoError(t, pool.QueryRow(t.Context(), sql).Scan(&n))
	return n
}

func newShop(t *testing.T) *Shop {
	t.Helper()
	pool := migratedPool(t)
	return NewShop(pool, pool, Config{})
}
