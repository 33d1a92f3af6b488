package outbox

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Autovacuum comes once a minute at most. By then a busy outbox has spread over
// hundreds of megabytes, which push the application's own pages out of the cache.
const (
	eventsPerVacuum = 20_000
	// A vacuum reads whole indexes, so under a long backlog it gets only this share of the time.
	restPerVacuum = 20
)

const vacuumTimeout = 10 * time.Minute

// A vacuum keeps outbox_events small.
type vacuum struct {
	pool     *pgxpool.Pool
	finished atomic.Int64
	due      chan struct{}
}

// noteFinished asks for a vacuum once enough events have left the outbox.
func (v *vacuum) noteFinished(events int) {
	if v.finished.Add(int64(events)) >= eventsPerVacuum {
		v.finished.Store(0)
		signal(v.due)
	}
}

func (v *vacuum) run(ctx context.Context) {
	for {
		select {
		case <-v.due:
		case <-ctx.Done():
			return
		}
		started := time.Now()
		vacuumCtx, cancel := context.WithTimeout(ctx, vacuumTimeout)
		// If this fails, or the role does not own the table, autovacuum does the work.
		_, _ = v.pool.Exec(vacuumCtx, `VACUUM (SKIP_LOCKED) outbox_events`)
		cancel()
		pause(ctx, restPerVacuum*time.Since(started), nil)
	}
}
