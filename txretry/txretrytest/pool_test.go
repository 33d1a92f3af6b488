package txretrytest_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/tracelog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/txretrytest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// effects counts how often a closure got to its start and to its end.
type effects struct{ early, late atomic.Int64 }

func (e *effects) sell(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
		e.early.Add(1)
		if _, err := tx.Exec(ctx, "insert into sale values ($1)", 1); err != nil {
			return nil, err
		}
		e.late.Add(1)
		return nil, nil
	})
	return err
}

func TestConcurrentRunsEachLoseWhereTheyAreTold(t *testing.T) {
	t.Parallel()
	const runs = 8
	base := testenv.Pool(t)
	cases := map[string]struct {
		options              []txretrytest.Option
		retries, early, late int
	}{
		"at COMMIT by default": {nil, 2, 3, 3},
		"once":                 {[]txretrytest.Option{txretrytest.Lose(1)}, 1, 2, 2},
		"by position":          {[]txretrytest.Option{txretrytest.AtStatement(1)}, 2, 3, 1},
		"by text":              {[]txretrytest.Option{txretrytest.AtSQL("into sale")}, 2, 3, 1},
		"never reached":        {[]txretrytest.Option{txretrytest.AtSQL("into refund")}, 0, 1, 1},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := base.Exec(t.Context(), "drop table if exists sale; create table sale (n int)")
			require.NoError(t, err)
			losing := txretrytest.New(t, base, c.options...)
			var (
				seen  effects
				group errgroup.Group
				sales int
			)

			for range runs {
				group.Go(func() error { return seen.sell(t.Context(), losing.Pool) })
			}

			require.NoError(t, group.Wait())
			require.NoError(t, base.QueryRow(t.Context(), "select count(*) from sale").Scan(&sales))
			assert.Equal(t, runs, sales)
			assert.Equal(t, runs*c.retries, losing.Retries())
			assert.EqualValues(t, runs*c.early, seen.early.Load())
			assert.EqualValues(t, runs*c.late, seen.late.Load())
		})
	}
}

func TestOtherWorkAndTheOwnTracerAreLeftAlone(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	var traced atomic.Int64
	config, err := pgxpool.ParseConfig(testenv.DatabaseURL(t))
	require.NoError(t, err)
	config.MaxConns = 1
	config.ConnConfig.Tracer = &tracelog.TraceLog{
		LogLevel: tracelog.LogLevelInfo,
		Logger:   tracelog.LoggerFunc(func(context.Context, tracelog.LogLevel, string, map[string]any) { traced.Add(1) }),
	}
	base, err := pgxpool.NewWithConfig(ctx, config)
	require.NoError(t, err)
	defer base.Close()
	losing := txretrytest.New(t, base)

	// This Run ends before it can lose, as there is no table.
	require.ErrorContains(t, new(effects).sell(ctx, losing.Pool), "42P01")
	var batch pgx.Batch
	batch.Queue("begin")
	batch.Queue("commit")

	require.NoError(t, losing.SendBatch(ctx, &batch).Close())
	assert.Zero(t, losing.Retries())
	assert.Positive(t, traced.Load())
}
