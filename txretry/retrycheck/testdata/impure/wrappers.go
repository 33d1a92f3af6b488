package impure

import (
	"context"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/retrycheck/testdata/helper"
)

type account struct{ balance int }

type debitor interface{ Debit(*Tx, *account) }

type till struct{}

func (till) Debit(_ *Tx, a *account) { a.balance -= 30 }

var fees = []func(*Tx, *account){func(_ *Tx, a *account) { a.balance-- }}

func workingState(ctx Ctx, pool *pgxpool.Pool, d debitor, a *account) {
	txretry.Run(ctx, pool, func(_ Ctx, tx *Tx) (any, error) {
		d.Debit(tx, a) // want `writes to captured variable a, and the next attempt`
		d.Debit(tx, &account{})
		return nil, nil
	})
	txretry.Run(ctx, pool, func(_ Ctx, tx *Tx) (any, error) {
		fees[0](tx, a) // want `writes to captured variable a, and the next attempt`
		return nil, nil
	})
}

func throughWrapper(ctx Ctx, pool *pgxpool.Pool, n int) {
	helper.InTx(ctx, pool, func(q *helper.Queries) error {
		n++ // want `writes to captured variable n`
		return q.Insert(ctx)
	})
	helper.InTx(ctx, pool, func(*helper.Queries) error {
		return helper.New(pool).Insert(ctx) // want `pgxpool.Pool.Exec reaches the database`
	})
	helper.InTx(ctx, pool, func(q *helper.Queries) error {
		steps := 0
		step := func(*Tx) { steps++ }
		step(nil)
		return q.Insert(ctx)
	})
}

type txKey struct{}

func withTx(ctx Ctx, pool *pgxpool.Pool, fn func(Ctx) error) error {
	_, err := txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, fn(context.WithValue(ctx, txKey{}, tx))
	})
	return err
}

type executor interface {
	Exec(Ctx, string, ...any) (pgconn.CommandTag, error)
}

func executorOf(ctx Ctx, pool *pgxpool.Pool) executor {
	if tx, ok := ctx.Value(txKey{}).(*Tx); ok {
		return tx
	}
	return pool
}

func throughContext(ctx Ctx, pool *pgxpool.Pool) {
	withTx(ctx, pool, func(ctx Ctx) error {
		executorOf(ctx, pool).Exec(ctx, "delete from t")
		return os.Remove("") // want `os.Remove touches files`
	})
}

func bulkAndSavepoints(ctx Ctx, pool *pgxpool.Pool, rows [][]any, source pgx.CopyFromSource, batch *pgx.Batch, n int) {
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		tx.CopyFrom(ctx, nil, nil, source) // want `reads from captured variable source with txretry.Tx.CopyFrom`
		tx.CopyFrom(ctx, nil, nil, pgx.CopyFromRows(rows))
		tx.CopyFrom(ctx, nil, nil, &rowSource{rows})
		tx.CopyFrom(ctx, nil, nil, pgx.CopyFromFunc(func() ([]any, error) {
			rows = rows[1:] // want `writes to captured variable rows`
			return nil, nil
		}))

		batch.Queue("select 1") // want `writes to captured variable batch`
		local, saved := &pgx.Batch{}, 0
		local.Queue("select 1")
		tx.SendBatch(ctx, local).Close()

		return nil, tx.Savepoint(ctx, func(ctx Ctx, tx *Tx) error {
			saved++
			n++ // want `writes to captured variable n`
			return nil
		})
	})
}

// rowSource has the shape of what sqlc generates for :copyfrom.
type rowSource struct{ rows [][]any }

func (s *rowSource) Next() bool             { s.rows = s.rows[1:]; return true }
func (s *rowSource) Values() ([]any, error) { return s.rows[0], nil }
func (s *rowSource) Err() error             { return nil }
