package purchase

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"runtime"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

// ErrOverloaded means that a request changed nothing: too many others were
// waiting, or it could not have its turn or its user's lock in time.
var ErrOverloaded = errors.New("too many requests are waiting")

// Config tunes a [Shop]. A zero field takes its default.
type Config struct {
	// Writers is how many groups commit at once. Fewer writers make larger and
	// cheaper groups, so the default is one for every four processors.
	Writers int
	// MaxWaiting bounds the requests accepted and not yet answered. Default 4,096.
	MaxWaiting int
	// Observe, if set, is told of each attempt at a group's transaction.
	Observe func(context.Context, []Request, txretry.Attempt)
}

// A Shop takes requests and answers questions about their results. Any number
// of shops may share a database.
type Shop struct {
	pool   *pgxpool.Pool
	reads  *pgxpool.Pool
	config Config

	seed       maphash.Seed
	asideTurns chan struct{}

	mu      sync.Mutex
	shared  []lane
	aside   map[UserID]*lane
	waiting int
}

// NewShop returns a shop on a migrated database. Operations use writes, and
// questions use reads, which may be the same pool.
func NewShop(writes, reads *pgxpool.Pool, config Config) *Shop {
	config.Writers = cmp.Or(config.Writers, max(1, runtime.GOMAXPROCS(0)/4))
	config.MaxWaiting = cmp.Or(config.MaxWaiting, 4096)
	return &Shop{
		pool: writes, reads: reads, config: config, seed: maphash.MakeSeed(),
		asideTurns: make(chan struct{}, maxAsideAtOnce),
		shared:     make([]lane, config.Writers),
		aside:      map[UserID]*lane{},
	}
}

// Submit returns the request's outcome, once that is committed. A malformed
// request gets a *[problem.Error] as its error. After any other error the outcome is
// open, and the same request is safe to submit again.
func (s *Shop) Submit(ctx context.Context, request Request) (Outcome, error) {
	if err := request.check(); err != nil {
		return Outcome{}, err
	}
	t := &ticket{request: request.keyed(), gone: ctx.Done(), expires: time.Now().Add(maxWait), answered: make(chan struct{})}
	idle, err := s.enqueue(t)
	if err != nil {
		return Outcome{}, err
	}
	if idle != nil {
		s.lead(idle)
	}
	select {
	case <-t.answered:
		return t.outcome, t.err
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
}

// RefundRequest makes the request that refunds a purchase, but for its key.
func (s *Shop) RefundRequest(ctx context.Context, id EntryID, reason string) (Request, error) {
	paid, err := s.Purchase(ctx, id)
	return Request{User: paid.User, Command: Refund{purchase: paid, reason: reason}}, err
}

func (s *Shop) observer(group []keyedRequest) func(context.Context, txretry.Attempt) {
	if s.config.Observe == nil {
		return nil
	}
	requests := make([]Request, len(group))
	for i := range group {
		requests[i] = group[i].Request
	}
	return func(ctx context.Context, attempt txretry.Attempt) { s.config.Observe(ctx, requests, attempt) }
}
