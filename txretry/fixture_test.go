package txretry_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/txretry"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	schema = `create table account (id int primary key, balance int not null check (balance >= 0));
		insert into account values (1, 100), (2, 100)`
	readBalance = "select balance from account where id = $1"
	addBalance  = "update account set balance = balance + $2 where id = $1"

	patience = 30 * time.Second
	poll     = 5 * time.Millisecond
)

// bank is a database with two accounts of 100.
type bank struct {
	*pgxpool.Pool
	url string
}

func newBank(t testing.TB) bank {
	t.Helper()
	url := testenv.DatabaseURL(t)
	b := bank{Pool: openPool(t, url, 4), url: url}
	_, err := b.Exec(t.Context(), schema)
	require.NoError(t, err)
	return b
}

func openPool(t testing.TB, url string, size int32) *pgxpool.Pool {
	t.Helper()
	config, err := pgxpool.ParseConfig(url)
	require.NoError(t, err)
	config.MaxConns = size
	// A ping would be a round trip, and could be what a fault hits.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func (b bank) balance(t testing.TB, id int) (balance int) {
	t.Helper()
	require.NoError(t, b.QueryRow(t.Context(), readBalance, id).Scan(&balance))
	return balance
}

func (b bank) await(t testing.TB, condition string) {
	t.Helper()
	require.Eventually(t, func() (holds bool) {
		return b.QueryRow(t.Context(), "select "+condition).Scan(&holds) == nil && holds
	}, patience, poll, condition)
}

const someoneWaitsForLock = "exists (select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock')"

// assertUntouched checks that nothing was committed, and no lock or connection kept.
func (b bank) assertUntouched(t *testing.T) {
	t.Helper()
	require.Eventually(t, func() bool { return b.Stat().AcquiredConns() == 0 }, patience, poll)
	b.await(t, "count(*) = 2 from (select from account for update skip locked) as free")
	assert.Equal(t, 100, b.balance(t, 1))
}

// withdraw takes 10 from the first account and returns what is left.
func withdraw(ctx context.Context, tx *txretry.Tx) (int, error) {
	var balance int
	if err := tx.QueryRow(ctx, readBalance, 1).Scan(&balance); err != nil {
		return 0, err
	}
	tx.Queue("update account set balance = $1 where id = 1", balance-10)
	return balance - 10, nil
}

// history records the attempts of one Run.
type history struct {
	outcomes []txretry.Outcome
	states   []string
}

func (h *history) option() txretry.Option {
	return txretry.WithObserver(func(_ context.Context, attempt txretry.Attempt) {
		h.outcomes = append(h.outcomes, attempt.Outcome)
		h.states = append(h.states, sqlState(attempt.Err))
	})
}

func sqlState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}
