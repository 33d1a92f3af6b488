package database

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Pools are a service's connections. Either pool may have a single one, so
// nobody may wait for a connection while holding another.
type Pools struct {
	// Writes is for players' operations, and for work that never waits long.
	Writes *pgxpool.Pool
	// Shared is for reads, exports, consumers and all else.
	Shared *pgxpool.Pool
}

// OpenPools is [Open] for the service. Its pools respect [WithShare], and make
// do with fewer connections if the server refuses more.
func OpenPools(ctx context.Context, url string, writes, shared int32) (Pools, error) {
	config, err := checkedConfig(ctx, url)
	if err != nil {
		return Pools{}, err
	}
	forWrites, writesErr := newLender(ctx, config.Copy(), writes)
	forShared, sharedErr := newLender(ctx, config.Copy(), shared)
	if err := errors.Join(writesErr, sharedErr); err != nil {
		return Pools{}, err
	}
	forWrites.supply.sibling, forShared.supply.sibling = forShared.supply, forWrites.supply
	return Pools{Writes: forWrites.supply.pool, Shared: forShared.supply.pool}, nil
}

// Close closes both pools.
func (p Pools) Close() {
	p.Writes.Close()
	p.Shared.Close()
}

// A lender makes each Acquire wait for its share, and then for an open
// connection. It is a pgx tracer, the one hook that runs before Acquire, so that
// callers can keep using a plain *pgxpool.Pool.
type lender struct {
	shares *shares
	supply *supply
}

// A loan is one Acquire's claim on a connection.
type loan struct {
	share   *share
	endTurn func()
}

type loanKey struct{}

const loanDataKey = "purchased.loan"

func newLender(ctx context.Context, config *pgxpool.Config, size int32) (l *lender, err error) {
	l = &lender{shares: newShares(int(size)), supply: newSupply()}
	config.MaxConns, config.ConnConfig.Tracer = size, l
	// One of these two runs as soon as Acquire has its place in the pool, before
	// any network traffic.
	config.BeforeConnect = func(ctx context.Context, session *pgx.ConnConfig) error {
		session.Tracer = nil // it is the pool's; txretry would send traced statements one by one
		endTurn(ctx)
		return nil
	}
	config.ShouldPing = func(ctx context.Context, idle pgxpool.ShouldPingParams) bool {
		endTurn(ctx)
		return idle.IdleDuration > pingAfterIdle
	}
	l.supply.pool, err = pgxpool.NewWithConfig(ctx, config)
	return l, err
}

func endTurn(ctx context.Context) {
	if claim, ok := ctx.Value(loanKey{}).(*loan); ok {
		claim.endTurn()
	}
}

func (l *lender) TraceAcquireStart(ctx context.Context, pool *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	// A pool made from a copy of our configuration has this tracer too. The
	// supply's own Acquire brings its loan along.
	if pool != l.supply.pool || ctx.Value(loanKey{}) != nil {
		return ctx
	}
	// If ctx ends during either wait, Acquire reports that.
	taken := l.shares.take(ctx)
	if taken == nil {
		return ctx
	}
	return context.WithValue(ctx, loanKey{}, &loan{share: taken, endTurn: l.supply.awaitIdle(ctx)})
}

func (l *lender) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, result pgxpool.TraceAcquireEndData) {
	endTurn(ctx)
	switch claim, _ := ctx.Value(loanKey{}).(*loan); {
	case claim == nil || claim.share == nil:
	case result.Conn == nil:
		l.shares.giveBack(claim.share)
	default:
		result.Conn.PgConn().CustomData()[loanDataKey] = claim.share
	}
}

func (l *lender) TraceRelease(_ *pgxpool.Pool, released pgxpool.TraceReleaseData) {
	notes := released.Conn.PgConn().CustomData()
	if taken, ok := notes[loanDataKey].(*share); ok {
		delete(notes, loanDataKey)
		l.shares.giveBack(taken)
	}
}

// pgx asks every tracer for the two methods below.

func (*lender) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*lender) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}
