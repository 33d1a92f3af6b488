package txretry_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/txretry"
)

var errRefused = errors.New("refused")

// afterDebit runs rest in a transaction that has already written.
func afterDebit(t *testing.T, b bank, rest func(context.Context, *txretry.Tx) error) error {
	t.Helper()
	_, err := txretry.Run(t.Context(), b.Pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
		_, err := tx.Exec(ctx, addBalance, 1, -10)
		require.NoError(t, err)
		require.Equal(t, 1, tx.Attempt())
		return nil, rest(ctx, tx)
	})
	return err
}

func TestIgnoredFailureStillFailsTheRun(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	refuse := func(pgconn.CommandTag) error { return errRefused }
	cases := map[string]struct {
		misstep func(context.Context, *txretry.Tx)
		want    string
	}{
		"Exec":     {func(ctx context.Context, tx *txretry.Tx) { _, _ = tx.Exec(ctx, addBalance, 2, -101) }, "23514"},
		"queued":   {func(_ context.Context, tx *txretry.Tx) { tx.Queue(addBalance, 2, -101) }, "23514"},
		"syntax":   {func(_ context.Context, tx *txretry.Tx) { tx.Queue("selec") }, "42601"},
		"encoding": {func(_ context.Context, tx *txretry.Tx) { tx.Queue(readBalance, struct{}{}) }, "encode"},
		"unread rows": {func(ctx context.Context, tx *txretry.Tx) {
			_, _ = tx.Query(ctx, "select 1 / n from generate_series(2, 0, -1) as n")
		}, "22012"},
		"copy": {func(ctx context.Context, tx *txretry.Tx) {
			_, _ = tx.CopyFrom(ctx, pgx.Identifier{"account"}, []string{"id", "balance"}, pgx.CopyFromRows([][]any{{3, struct{}{}}}))
		}, "encode"},
		"unclosed batch": {func(ctx context.Context, tx *txretry.Tx) {
			var batch pgx.Batch
			batch.Queue(addBalance, 2, -101)
			assert.Nil(t, tx.SendBatch(ctx, &batch).Tx())
		}, "23514"},
		"callback at COMMIT": {func(_ context.Context, tx *txretry.Tx) { tx.Queue("select").Exec(refuse) }, "refused"},
		"callback queued by a callback": {func(_ context.Context, tx *txretry.Tx) {
			tx.Queue("select").Exec(func(pgconn.CommandTag) error {
				tx.Queue("select").Exec(refuse)
				return nil
			})
		}, "refused"},
		"callback before a query": {func(ctx context.Context, tx *txretry.Tx) {
			tx.Queue("select").Exec(refuse)
			tx.Queue("select").Exec(func(pgconn.CommandTag) error { panic("called after a failure") })
			_ = tx.QueryRow(ctx, "select").Scan()
		}, "refused"},
		"statement while rows are open": {func(ctx context.Context, tx *txretry.Tx) {
			_, _ = tx.Query(ctx, readBalance, 1)
			_, _ = tx.Query(ctx, readBalance, 2)
		}, "while rows are open"},
		"its own ROLLBACK": {func(ctx context.Context, tx *txretry.Tx) {
			_, _ = tx.Exec(ctx, "rollback")
			_, _ = tx.Exec(ctx, addBalance, 1, -10)
		}, "ended the transaction"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			err := afterDebit(t, b, func(ctx context.Context, tx *txretry.Tx) error {
				c.misstep(ctx, tx)
				return nil
			})

			require.ErrorContains(t, err, c.want)
			assert.False(t, txretry.Transient(err))
			b.assertUntouched(t)
		})
	}
}

func TestPanicRollsBackAndFreesTheConnection(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	cases := map[string]func(context.Context, *txretry.Tx) error{
		"in the closure": func(context.Context, *txretry.Tx) error { panic("boom") },
		"with rows open": func(ctx context.Context, tx *txretry.Tx) error {
			_, _ = tx.Query(ctx, readBalance, 1)
			panic("boom")
		},
		"in a callback": func(_ context.Context, tx *txretry.Tx) error {
			tx.Queue(readBalance, 1).Query(func(pgx.Rows) error { panic("boom") })
			return nil
		},
	}
	for name, panics := range cases {
		t.Run(name, func(t *testing.T) {
			assert.PanicsWithValue(t, "boom", func() { _ = afterDebit(t, b, panics) })
			b.assertUntouched(t)
		})
	}
}

func TestClosuresOwnErrorRollsBackAndIsNotTransient(t *testing.T) {
	t.Parallel()
	b := newBank(t)

	err := afterDebit(t, b, func(context.Context, *txretry.Tx) error { return errRefused })
	assert.Same(t, errRefused, err)
	assert.False(t, txretry.Transient(err))
	b.assertUntouched(t)
}

func TestMissingRowDoesNotFailTheRun(t *testing.T) {
	t.Parallel()
	b := newBank(t)

	require.NoError(t, afterDebit(t, b, func(ctx context.Context, tx *txretry.Tx) error {
		assert.ErrorIs(t, tx.QueryRow(ctx, readBalance, 3).Scan(new(int)), pgx.ErrNoRows)
		return nil
	}))

	assert.Equal(t, 90, b.balance(t, 1))
}

func TestTxIsDeadAfterItsClosure(t *testing.T) {
	t.Parallel()
	b, ctx := newBank(t), t.Context()
	tx, err := txretry.Run(ctx, b.Pool, func(_ context.Context, tx *txretry.Tx) (*txretry.Tx, error) { return tx, nil })
	require.NoError(t, err)

	_, err = tx.Exec(ctx, addBalance, 1, -10)
	require.ErrorIs(t, err, pgx.ErrTxClosed)
	rows, err := tx.Query(ctx, addBalance, 1, -10)
	require.ErrorIs(t, err, pgx.ErrTxClosed)
	assert.False(t, rows.Next())
	require.ErrorIs(t, rows.Err(), pgx.ErrTxClosed)
	require.ErrorIs(t, tx.QueryRow(ctx, addBalance, 1, -10).Scan(), pgx.ErrTxClosed)
	require.ErrorIs(t, tx.Flush(ctx), pgx.ErrTxClosed)
	assert.Panics(t, func() { tx.Queue(addBalance, 1, -10) })
	b.assertUntouched(t)
}

func TestOptions(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	isolation := func(ctx context.Context, tx *txretry.Tx) (level string, err error) {
		err = tx.QueryRow(ctx, "show transaction_isolation").Scan(&level)
		return level, err
	}

	level, err := txretry.Run(t.Context(), b.Pool, isolation)
	require.NoError(t, err)
	assert.Equal(t, "serializable", level)
	level, err = txretry.Run(t.Context(), b.Pool, isolation, txretry.WithIsolation(pgx.ReadCommitted))
	require.NoError(t, err)
	assert.Equal(t, "read committed", level)

	for name, bad := range map[string]txretry.Option{
		"WithMaxAttempts":   txretry.WithMaxAttempts(0),
		"WithBackoff":       txretry.WithBackoff(time.Second, time.Millisecond),
		"WithCommitTimeout": txretry.WithCommitTimeout(0),
		"WithIsolation":     txretry.WithIsolation("strict"),
	} {
		_, err := txretry.Run(t.Context(), b.Pool, withdraw, bad)
		require.ErrorContains(t, err, name)
	}
	b.assertUntouched(t)
}
