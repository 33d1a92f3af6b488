package database

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// After a refusal, a pool that has a connection tries for no more for this long.
	growthPause = time.Second
	// pgxpool has no signal for a connection that became idle. We poll only while
	// the pool is both busy and below its size.
	idlePoll = 500 * time.Microsecond
	// Time for the server to notice that the other pool has closed its connections.
	handOverWait = 100 * time.Millisecond

	tooManyConnections = "53300"
)

// A supply opens a pool's connections in the background. By itself, pgxpool has
// the caller open one, and fails that caller if the server refuses, although a
// connection that is open would be free a moment later.
type supply struct {
	pool    *pgxpool.Pool
	sibling *supply // the other pool, which counts against the same limits
	// Whoever has the turn is alone in taking a place in the pool, so an idle
	// connection that it saw is still there.
	turn     chan struct{}
	growing  atomic.Bool
	failedAt atomic.Pointer[time.Time]
}

func newSupply() *supply { return &supply{turn: make(chan struct{}, 1)} }

// awaitIdle returns when Acquire will not have to connect, or when nothing is
// open and connecting fails, so that the caller gets the cause.
func (s *supply) awaitIdle(ctx context.Context) (endTurn func()) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	for ctx.Err() == nil {
		stat, paused := s.pool.Stat(), s.paused()
		open := stat.TotalConns() - stat.ConstructingConns()
		if stat.IdleConns() > 0 || open == stat.MaxConns() || open == 0 && paused {
			break
		}
		if !paused && stat.TotalConns() < stat.MaxConns() && s.growing.CompareAndSwap(false, true) {
			placed := make(chan struct{})
			go s.grow(sync.OnceFunc(func() { close(placed) }))
			<-placed
		}
		time.Sleep(idlePoll)
	}
	return sync.OnceFunc(func() { <-s.turn })
}

// grow adds one connection. It calls placed once that has its place in the pool.
func (s *supply) grow(placed func()) {
	defer s.growing.Store(false)
	ctx := context.WithValue(context.Background(), loanKey{}, &loan{endTurn: placed})
	connect := func() error { return s.pool.AcquireFunc(ctx, func(*pgxpool.Conn) error { return nil }) }
	err := connect()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == tooManyConnections && s.pool.Stat().TotalConns() == 0 {
		// The other pool has all that the server allows, and would keep them.
		s.sibling.pause()
		s.sibling.pool.Reset()
		time.Sleep(handOverWait)
		err = connect()
	}
	if err != nil {
		s.pause()
	}
}

func (s *supply) pause() { s.failedAt.Store(new(time.Now())) }

func (s *supply) paused() bool {
	failedAt := s.failedAt.Load()
	return failedAt != nil && time.Since(*failedAt) < growthPause
}
