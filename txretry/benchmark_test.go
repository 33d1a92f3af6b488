package txretry_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/txretry"
)

// BenchmarkTransfer runs one read and two writes under SERIALIZABLE, with no
// conflict. "plain" sends each by itself; "queued" sends the writes together.
func BenchmarkTransfer(b *testing.B) {
	serializable := pgx.TxOptions{IsoLevel: pgx.Serializable}
	variants := []struct {
		name     string
		transfer func(context.Context, bank) error
	}{
		{"plain/pgx", func(ctx context.Context, db bank) error {
			return pgx.BeginTxFunc(ctx, db, serializable, func(tx pgx.Tx) error { return transferPlainly(ctx, tx) })
		}},
		{"plain/txretry", func(ctx context.Context, db bank) error {
			_, err := txretry.Run(ctx, db.Pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
				return nil, transferPlainly(ctx, tx)
			})
			return err
		}},
		{"queued/pgx", func(ctx context.Context, db bank) error {
			return pgx.BeginTxFunc(ctx, db, serializable, func(tx pgx.Tx) error {
				var batch pgx.Batch
				if err := transferQueued(ctx, tx, batch.Queue); err != nil {
					return err
				}
				return tx.SendBatch(ctx, &batch).Close()
			})
		}},
		{"queued/txretry", func(ctx context.Context, db bank) error {
			_, err := txretry.Run(ctx, db.Pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
				return nil, transferQueued(ctx, tx, tx.Queue)
			})
			return err
		}},
	}
	for _, variant := range variants {
		b.Run(variant.name, func(b *testing.B) {
			db := newBank(b)
			require.NoError(b, variant.transfer(b.Context(), db)) // prepares the statements
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, variant.transfer(b.Context(), db))
			}
			require.Equal(b, 200, db.balance(b, 1)+db.balance(b, 2))
		})
	}
}

type querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// nextAmount moves one coin back and forth, so that no account runs dry.
func nextAmount(ctx context.Context, tx querier) (amount int, err error) {
	var balance int
	err = tx.QueryRow(ctx, readBalance, 1).Scan(&balance)
	return 1 - balance%2*2, err
}

func transferPlainly(ctx context.Context, tx querier) error {
	amount, err := nextAmount(ctx, tx)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, addBalance, 1, amount); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, addBalance, 2, -amount)
	return err
}

func transferQueued(ctx context.Context, tx querier, queue func(string, ...any) *pgx.QueuedQuery) error {
	amount, err := nextAmount(ctx, tx)
	queue(addBalance, 1, amount)
	queue(addBalance, 2, -amount)
	return err
}
