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

func newShop(pool *pgxpool.Pool, config Config) *Shop { return NewShop(pool, pool, config) }

// list stores an item, which is free unless its terms say otherwise.
func list(t *testing.T, shop *Shop, id ItemID, terms Terms) Listing {
	t.Helper()
	if terms.Name = "The " + string(id); terms.Price == nil && terms.Cost == nil {
		terms.Price = new(Amount(0))
	}
	_, err := shop.EditCatalogue(t.Context(), Edit{Item: id, Terms: terms})
	require.NoError(t, err)
	listing, err := shop.Item(t.Context(), id)
	require.NoError(t, err)
	return listing
}

func submit(t *testing.T, shop *Shop, user UserID, command Command) Outcome {
	t.Helper()
	outcome, err := shop.Submit(t.Context(), Request{User: user, Key: Key(rand.Text()), Command: command})
	require.NoError(t, err)
	return outcome
}

// decideTogether commits requests with new keys as one group.
func decideTogether(t *testing.T, shop *Shop, requests []keyedRequest) []Outcome {
	t.Helper()
	book, err := shop.transact(t.Context(), requests, shop.terms.of(requests), lockPlan{})
	require.NoError(t, err)
	shop.terms.keep(book.terms)
	return book.outcomes
}

func buy(item ItemID, quantity Quantity) Buy { return Buy{{Item: item, Quantity: quantity}} }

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

// hold runs sql in a transaction that stays open until the test ends, or release is called.
func hold(t *testing.T, pool *pgxpool.Pool, sql string) (release func()) {
	t.Helper()
	conn, err := pool.Acquire(t.Context())
	require.NoError(t, err)
	rival := conn.Hijack()
	release = func() { _ = rival.PgConn().Conn().Close() }
	t.Cleanup(release)
	_, err = rival.Exec(t.Context(), `SET idle_in_transaction_session_timeout = 0; BEGIN; `+sql)
	require.NoError(t, err)
	return release
}
