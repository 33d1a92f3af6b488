package outbox

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

// Prune deletes up to limit records of events that finished more than age ago,
// and returns how many. One record may cover several events. It never touches
// dedup markers, so it cannot cause an effect to be applied twice.
func Prune(ctx context.Context, pool *pgxpool.Pool, age time.Duration, limit int) (int64, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (int64, error) {
		tx.Queue(steadyPlansSQL)
		tag, err := tx.Exec(ctx, `
			DELETE FROM outbox_finished WHERE ctid = ANY(ARRAY(
				SELECT ctid FROM outbox_finished WHERE finished_at < now() - $1::interval
				ORDER BY finished_at LIMIT $2 FOR UPDATE SKIP LOCKED))`, age, limit)
		return tag.RowsAffected(), err
	}, readCommitted)
}
