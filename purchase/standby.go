package purchase

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"
)

// AwaitStandby returns once the synchronous standby, if there is one, has all
// that was read before. Call it before repeating an answer from stored rows: the
// primary shows a commit whose own wait was cut short, and a promotion would lose it.
func AwaitStandby(ctx context.Context, pool *pgxpool.Pool) error {
	// This commits behind whatever was read, and so waits in its place.
	_, err := pool.Exec(ctx, `SELECT pg_logical_emit_message(true, 'purchased', '') WHERE current_setting('synchronous_standby_names') <> ''`)
	return err
}
