// Package helper is called from closures in other packages.
package helper

import (
	"context"
	"iter"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/retrycheck/testdata/deep"
)

type Tally struct {
	Total  int
	ByName map[string]int
}

func NewTally() *Tally { return &Tally{ByName: map[string]int{}} }

func (t *Tally) Add(name string) {
	deep.Bump(&t.Total)
}

func (t *Tally) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range t.ByName {
			if !yield(name) {
				return
			}
		}
	}
}

func Save(tx *txretry.Tx, t *Tally) {
	t.ByName["saved"]++
	tx.Queue("select $1", t.Total)
}

func Notify(to string) error { return deep.Mail(to) }

func Each[T any](items []T, visit func(T)) {
	for _, item := range items {
		visit(item)
	}
}

var cache = map[string]int{}

func Cached(name string) int {
	cache[name] = len(name) //retrycheck:ignore the value is the same each time
	return cache[name]
}

// Queries has the shape of what sqlc generates.
type Queries struct{ db DBTX }

type DBTX interface {
	Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
}

func New(db DBTX) *Queries { return &Queries{db} }

func (q *Queries) Insert(ctx context.Context) error {
	_, err := q.db.Exec(ctx, "insert into t default values")
	return err
}

func InTx(ctx context.Context, pool *pgxpool.Pool, fn func(*Queries) error) error {
	_, err := txretry.Run(ctx, pool, func(_ context.Context, tx *txretry.Tx) (any, error) { return nil, fn(New(tx)) })
	return err
}
