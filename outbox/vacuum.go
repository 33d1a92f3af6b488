package outbox

import (
	"context"
	"time"
)

// Autovacuum comes once a minute at most. By then a busy outbox has spread over
// hundreds of megabytes, which push the application's own pages out of the cache.
const (
	eventsPerVacuum = 20_000
	// A vacuum reads whole indexes, so under a long backlog it gets only this share of the time.
	restPerVacuum = 20
)

// noteFinished asks for a vacuum once enough events have left the outbox.
func (d *Dispatcher) noteFinished(events int) {
	if d.unvacuumed += events; d.unvacuumed >= eventsPerVacuum {
		d.unvacuumed = 0
		signal(d.vacuumDue)
	}
}

func (d *Dispatcher) vacuumWhenDue(ctx context.Context) {
	for {
		select {
		case <-d.vacuumDue:
		case <-ctx.Done():
			return
		}
		started := time.Now()
		// If this fails, or the role does not own the table, autovacuum does the work.
		_, _ = d.pool.Exec(ctx, `VACUUM (SKIP_LOCKED, PROCESS_TOAST false) outbox_events`)
		pause(ctx, restPerVacuum*time.Since(started), nil)
	}
}
