package txretry_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/txretry"
)

func TestStatementsTakeWhatPgxTakes(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	for name, addOne := range map[string]func(context.Context, *txretry.Tx) error{
		"two statements in one Exec": func(ctx context.Context, tx *txretry.Tx) error {
			_, err := tx.Exec(ctx, "update account set balance = balance + 2; update account set balance = balance - 1")
			return err
		},
		"a mode for Exec": func(ctx context.Context, tx *txretry.Tx) error {
			_, err := tx.Exec(ctx, addBalance, pgx.QueryExecModeSimpleProtocol, 1, 1)
			return err
		},
		"a mode and formats for Query": func(ctx context.Context, tx *txretry.Tx) error {
			return tx.QueryRow(ctx, addBalance+" returning id", pgx.QueryResultFormats{pgx.TextFormatCode}, pgx.QueryExecModeDescribeExec, 1, 1).Scan(new(int))
		},
		"named arguments, then a mode": func(ctx context.Context, tx *txretry.Tx) error {
			_, err := tx.Exec(ctx, "update account set balance = balance + @n", pgx.NamedArgs{"n": 1}, pgx.QueryExecModeExec)
			return err
		},
		"a tolerated Scan error": func(ctx context.Context, tx *txretry.Tx) error {
			assert.ErrorAs(t, tx.QueryRow(ctx, "select null::int").Scan(new(int)), new(pgx.ScanArgError))
			rows, _ := tx.Query(ctx, "select 'a' from account")
			_, err := pgx.CollectRows(rows, pgx.RowTo[int])
			assert.Equal(t, err, rows.Err())
			assert.Error(t, tx.QueryRow(ctx, "select 1, 2").Scan(new(int)))
			_, err = tx.Exec(ctx, addBalance, 1, 1)
			return err
		},
	} {
		before := b.balance(t, 1)
		_, err := txretry.Run(t.Context(), b.Pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
			if err := addOne(ctx, tx); err != nil { // with BEGIN still queued
				return nil, err
			}
			return nil, addOne(ctx, tx)
		})
		assert.NoError(t, err, name)
		assert.Equal(t, before+2, b.balance(t, 1), name)
	}
}

func TestAConflictBehindAScanErrorIsRetried(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	_, err := b.Exec(t.Context(), `create function lose(now boolean) returns text language plpgsql as
		$$ begin if now then raise serialization_failure; end if; return 'no number'; end $$`)
	require.NoError(t, err)

	attempts, err := txretry.Run(t.Context(), b.Pool, func(ctx context.Context, tx *txretry.Tx) (int, error) {
		_ = tx.QueryRow(ctx, "select lose(n = 2 and $1) from generate_series(1, 2) as n", tx.Attempt() == 1).Scan(new(int))
		return tx.Attempt(), nil
	})

	require.NoError(t, err)
	assert.Equal(t, 2, attempts)
}

// stopwatch is a pgx.QueryTracer and no more.
type stopwatch struct {
	sql     []string
	took    []time.Duration
	started time.Time
}

func (s *stopwatch) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	s.sql, s.started = append(s.sql, data.SQL), time.Now()
	return ctx
}

func (s *stopwatch) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {
	s.took = append(s.took, time.Since(s.started))
}

func TestAQueryTracerSeesEveryStatementWhileItRuns(t *testing.T) {
	t.Parallel()
	const nap, naps = 30 * time.Millisecond, "select pg_sleep(0.03)"
	config, watch := newBank(t).Config(), &stopwatch{}
	config.ConnConfig.Tracer = watch
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	defer pool.Close()

	_, err = txretry.Run(t.Context(), pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
		err := tx.QueryRow(ctx, naps+" as query").Scan(nil)
		_, _ = tx.Exec(ctx, naps+" as exec") // a failure fails the Run
		tx.Queue(naps + " as queued")
		return nil, err
	})

	require.NoError(t, err)
	require.Len(t, watch.took, 4)
	assert.True(t, strings.HasSuffix(watch.sql[0], "begin isolation level serializable"), watch.sql[0])
	assert.Equal(t, []string{naps + " as query", naps + " as exec", naps + " as queued;\ncommit"}, watch.sql[1:])
	for _, took := range watch.took[1:] {
		assert.GreaterOrEqual(t, took, nap)
	}
}
