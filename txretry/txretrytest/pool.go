// Package txretrytest makes every txretry.Run in a test lose its first
// attempts, so that an effect hidden in a closure happens several times and an
// ordinary assertion sees it.
//
//	losing := txretrytest.New(t, pool)
//	shop := NewShop(losing.Pool, mailer)
//	// Buy once, then expect one mail, and losing.Retries() == 2.
//
// The conflict comes from the server: it raises SQLSTATE 40001 in place of
// the chosen statement, and the transaction really rolls back. Work on
// the pool that is not in a Run is left alone.
package txretrytest

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry/internal/statement"
)

// Two losses also catch an effect that only a retry has, done twice.
const defaultLosses = 2

// Pool is a connection pool on which each Run loses its first attempts,
// however many run at once. Hand its Pool field to the code under test.
type Pool struct {
	*pgxpool.Pool
	rival *rival
}

// New opens a pool with the configuration of base, and closes it when the test
// ends. By default each Run loses two attempts, at COMMIT.
func New(t testing.TB, base *pgxpool.Pool, options ...Option) *Pool {
	t.Helper()
	r := &rival{
		losses: defaultLosses,
		code:   serializationFailure,
		chosen: func(_ int, sql string) bool { return sql == statement.Commit },
	}
	for _, option := range options {
		option(r)
	}
	config := base.Config()
	tracers := []pgx.QueryTracer{r}
	if own := config.ConnConfig.Tracer; own != nil {
		tracers = []pgx.QueryTracer{own, r}
	}
	config.ConnConfig.Tracer = struct {
		*multitracer.Tracer
		statement.Interceptor
	}{multitracer.New(tracers...), r}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		t.Fatalf("txretrytest: open a pool: %v", err)
	}
	t.Cleanup(pool.Close)
	return &Pool{Pool: pool, rival: r}
}

// Retries is the number of attempts that the pool has made fail so far. Assert
// on it: a Run that never reaches the chosen statement loses nothing.
func (p *Pool) Retries() int { return int(p.rival.forced.Load()) }

// An Option changes how attempts are lost.
type Option func(*rival)

// Lose sets how many attempts each Run loses. With as many as the Run may
// make, it ends in txretry.ErrRetriesExhausted.
func Lose(attempts int) Option {
	return func(r *rival) { r.losses = attempts }
}

// AtStatement loses at the closure's nth statement, counted from 1, queued or
// not. COMMIT counts as the one after the last.
func AtStatement(n int) Option {
	return func(r *rival) {
		r.chosen = func(position int, _ string) bool { return position == n }
	}
}

// AtSQL loses at the first statement whose text contains fragment. The text of a
// CopyFrom is "copy " and the table's name.
func AtSQL(fragment string) Option {
	return func(r *rival) {
		r.chosen = func(_ int, sql string) bool { return strings.Contains(sql, fragment) }
	}
}

// AsDeadlock loses with SQLSTATE 40P01 instead of 40001.
func AsDeadlock() Option {
	return func(r *rival) { r.code = deadlockDetected }
}
