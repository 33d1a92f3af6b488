package outbox

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// StillDead says of redriven letters whether each is dead again. False means that
// it is being tried. One that has been delivered or skipped since is left out.
func StillDead(ctx context.Context, pool *pgxpool.Pool, letters []LetterID) (map[LetterID]bool, error) {
	var (
		id    LetterID
		dead  bool
		found = map[LetterID]bool{}
	)
	rows, _ := pool.Query(ctx, `
		SELECT seq, dead_at IS NOT NULL FROM outbox_events WHERE seq = ANY($1)
		UNION ALL
		SELECT seq, NOT redriven FROM outbox_parked WHERE seq = ANY($1)`, letters)
	_, err := pgx.ForEachRow(rows, []any{&id, &dead}, func() error {
		found[id] = dead
		return nil
	})
	return found, err
}
