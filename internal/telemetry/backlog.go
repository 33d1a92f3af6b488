package telemetry

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/singleflight"

	"github.com/purchased/purchased/outbox"
)

const (
	// A count is reused for this many times as long as it took, so that counting
	// uses at most 2% of a processor however often it is asked for.
	reuseFactor = 50
	// It overrides that share: a count that met a stalled server must not freeze the figures for minutes.
	longestReuse = 15 * time.Second
	// A reader waits for a new count only if it is likely to come this soon.
	countPatience = 5 * time.Millisecond
	countTimeout  = 10 * time.Second
	// About 20 ms of counting.
	largeBacklog = 50_000
)

// A BacklogSampler keeps the outbox's size cheap to ask for, even when it is huge.
type BacklogSampler struct {
	pool     *pgxpool.Pool
	counting singleflight.Group
	last     atomic.Pointer[sample]
}

type sample struct {
	backlog outbox.Backlog
	known   bool
	ended   time.Time
	took    time.Duration
}

// NewBacklogSampler returns a sampler, which counts only when asked.
func NewBacklogSampler(pool *pgxpool.Pool) *BacklogSampler { return &BacklogSampler{pool: pool} }

// Recent returns the latest count, unless the latest try failed.
func (s *BacklogSampler) Recent() (backlog outbox.Backlog, known bool) {
	if last := s.last.Load(); last == nil {
		<-s.counting.DoChan("", s.count)
	} else if time.Since(last.ended) > min(reuseFactor*last.took, longestReuse) || !last.known {
		if counted := s.counting.DoChan("", s.count); last.took < countPatience {
			select {
			case <-counted:
			case <-time.After(countPatience):
			}
		}
	}
	last := s.last.Load()
	return last.backlog, last.known
}

// Current counts anew, unless the outbox is so large that the last count was slow.
// Then it returns that one, and has the next made in the background.
func (s *BacklogSampler) Current(ctx context.Context) (outbox.Backlog, error) {
	if last := s.last.Load(); last != nil && last.known && last.backlog.Pending > largeBacklog {
		if backlog, known := s.Recent(); known {
			return backlog, nil
		}
	}
	return s.countWith(ctx)
}

func (s *BacklogSampler) count() (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), countTimeout)
	defer cancel()
	return s.countWith(ctx)
}

func (s *BacklogSampler) countWith(ctx context.Context) (outbox.Backlog, error) {
	started := time.Now()
	backlog, err := outbox.ReadBacklog(ctx, s.pool)
	s.last.Store(&sample{backlog: backlog, known: err == nil, ended: time.Now(), took: time.Since(started)})
	return backlog, err
}
