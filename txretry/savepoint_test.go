package txretry_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/txretrytest"
)

type step = func(context.Context, *txretry.Tx) error

// overdraw fails in each way that a closure can, after a change that must be undone.
var overdraw = map[string]step{
	"own error": func(context.Context, *txretry.Tx) error { return errRefused },
	"Exec, ignored": func(ctx context.Context, tx *txretry.Tx) error {
		_, _ = tx.Exec(ctx, addBalance, 2, -999)
		return nil
	},
	"queued": func(_ context.Context, tx *txretry.Tx) error {
		tx.Queue(addBalance, 2, -999)
		return nil
	},
	"syntax": func(_ context.Context, tx *txretry.Tx) error {
		tx.Queue("selec")
		return nil
	},
	"callback": func(_ context.Context, tx *txretry.Tx) error {
		tx.Queue(addBalance, 2, 1).Exec(func(pgconn.CommandTag) error { return errRefused })
		return nil
	},
	"open rows": func(ctx context.Context, tx *txretry.Tx) error {
		_, _ = tx.Query(ctx, addBalance+" returning id", 2, -999)
		return nil
	},
	"batch": func(ctx context.Context, tx *txretry.Tx) error {
		var batch pgx.Batch
		batch.Queue(addBalance, 2, -999)
		return tx.SendBatch(ctx, &batch).Close()
	},
	"copy": func(ctx context.Context, tx *txretry.Tx) error {
		_, err := tx.CopyFrom(ctx, pgx.Identifier{"account"}, []string{"id", "balance"}, pgx.CopyFromRows([][]any{{3, -1}}))
		return err
	},
}

func creditThen(next step) step {
	return func(ctx context.Context, tx *txretry.Tx) error {
		tx.Queue(addBalance, 2, 1)
		return next(ctx, tx)
	}
}

func TestASavepointUndoesItsOwnWorkAndNoMore(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	for name, fail := range overdraw {
		before := b.balance(t, 2)

		err := afterDebit(t, b, creditThen(func(ctx context.Context, tx *txretry.Tx) error {
			assert.Error(t, tx.Savepoint(ctx, creditThen(func(ctx context.Context, tx *txretry.Tx) error {
				assert.NoError(t, tx.Savepoint(ctx, creditThen(nothing)))
				return fail(ctx, tx)
			})), name)
			return tx.Savepoint(ctx, creditThen(func(ctx context.Context, tx *txretry.Tx) error {
				assert.Error(t, tx.Savepoint(ctx, creditThen(fail)), name)
				return nil
			}))
		}))

		require.NoError(t, err, name)
		assert.Equal(t, before+2, b.balance(t, 2), name)
	}
}

func TestASavepointCannotSwallowAConflict(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	for name, fail := range overdraw {
		losing := txretrytest.New(t, b.Pool, txretrytest.AtSQL("doomed"))
		attempts, err := txretry.Run(t.Context(), losing.Pool, func(ctx context.Context, tx *txretry.Tx) (int, error) {
			_ = tx.Savepoint(ctx, func(ctx context.Context, tx *txretry.Tx) error {
				_ = tx.Savepoint(ctx, func(ctx context.Context, tx *txretry.Tx) error {
					_, _ = tx.Exec(ctx, "select 'doomed'")
					return fail(ctx, tx)
				})
				return errRefused
			})
			return tx.Attempt(), nil
		})
		require.NoError(t, err, name)
		assert.Equal(t, 3, attempts, name)
	}
}

func TestASavepointDoesNotExcuseWhatHappenedOutsideIt(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	for want, misstep := range map[string]func(context.Context, *txretry.Tx){
		"23514": func(ctx context.Context, tx *txretry.Tx) {
			tx.Queue(addBalance, 2, -999)
			_ = tx.Savepoint(ctx, creditThen(nothing))
		},
		"after a panic": func(ctx context.Context, tx *txretry.Tx) {
			defer func() { _ = recover() }()
			_ = tx.Savepoint(ctx, creditThen(func(context.Context, *txretry.Tx) error { panic("boom") }))
		},
		"ended the transaction": func(ctx context.Context, tx *txretry.Tx) {
			_ = tx.Savepoint(ctx, func(ctx context.Context, tx *txretry.Tx) error {
				_, err := tx.Exec(ctx, "rollback")
				return err
			})
			tx.Queue(addBalance, 1, -10)
		},
	} {
		require.ErrorContains(t, afterDebit(t, b, func(ctx context.Context, tx *txretry.Tx) error {
			misstep(ctx, tx)
			return nil
		}), want)
		b.assertUntouched(t)
	}
}

func nothing(context.Context, *txretry.Tx) error { return nil }
