package seats

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/purchased/purchased/txretry"
)

// TryTake takes a seat if it is free. Either way the transaction can go on.
func TryTake(ctx context.Context, tx *txretry.Tx, number int, holder string) (bool, error) {
	err := tx.Savepoint(ctx, func(ctx context.Context, tx *txretry.Tx) error {
		_, err := tx.Exec(ctx, "insert into seat values ($1, $2)", number, holder)
		return err
	})
	if taken, ok := errors.AsType[*pgconn.PgError](err); ok && taken.ConstraintName == "seat_pkey" {
		return false, nil
	}
	return err == nil, err
}
