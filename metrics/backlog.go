package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/singleflight"

	"github.com/purchased/purchased/outbox"
)

const (
	// A count is reused for this many times as long as it took, so that counting
	// uses at most 2% of a processor however often it is asked for.
	reuseFactor = 50
	// A reader waits this long for a new count before it takes the last one.
	countPatience = 5 * time.Millisecond
	countTimeout  = 3 * time.Second
)

// A BacklogSampler keeps the outbox's size cheap to ask for, even when it is huge.
type BacklogSampler struct {
	pool     *pgxpool.Pool
	counting singleflight.Group

	mu         sync.Mutex
	last       outbox.Backlog
	known      bool
	freshUntil time.Time
}

// NewBacklogSampler returns a sampler, which counts only when asked.
func NewBacklogSampler(pool *pgxpool.Pool) *BacklogSampler { return &BacklogSampler{pool: pool} }

// Recent returns the latest count, unless the latest try failed.
func (s *BacklogSampler) Recent() (backlog outbox.Backlog, known bool) {
	if _, _, freshUntil := s.latest(); time.Now().After(freshUntil) {
		var impatient <-chan time.Time
		if !freshUntil.IsZero() {
			impatient = time.After(countPatience)
		}
		select {
		case <-s.counting.DoChan("", s.count):
		case <-impatient:
		}
	}
	backlog, known, _ = s.latest()
	return backlog, known
}

func (s *BacklogSampler) latest() (backlog outbox.Backlog, known bool, freshUntil time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last, s.known, s.freshUntil
}

func (s *BacklogSampler) count() (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), countTimeout)
	defer cancel()
	started := time.Now()
	backlog, err := outbox.ReadBacklog(ctx, s.pool)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.last, s.known, s.freshUntil = backlog, err == nil, time.Now()
	if err == nil {
		s.freshUntil = s.freshUntil.Add(reuseFactor * time.Since(started))
	}
	return backlog, err
}
