package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

// Stable values of the "code" attribute in logs.
const (
	codePublishFailed = "OUTBOX_PUBLISH_FAILED"
	codeDeadLetter    = "OUTBOX_DEAD_LETTER"
	codeConsumeFailed = "OUTBOX_CONSUME_FAILED"
)

const (
	// Claims start near where the last one ended, to step over the index entries
	// of finished rows. The slack covers transactions that were still open.
	claimSlack = 100 * time.Millisecond
	// A sweep starts from the beginning, for later commits and expired leases.
	sweepInterval = time.Second
	// Passes that are not full start some way apart, so that the outbox is drained
	// in batches: the busier it is, the further.
	shortestPassInterval = 20 * time.Millisecond
	longestPassInterval  = 60 * time.Millisecond
	passIntervalPerEvent = 500 * time.Microsecond
)

// DispatcherConfig tunes a [Dispatcher]. A zero field takes its default.
type DispatcherConfig struct {
	// Source is the CloudEvents source of every event. Default "/outbox".
	Source string
	// BatchSize is the most events in one claim. Default 1,000.
	BatchSize int
	// PollInterval is how often an idle dispatcher looks for events. Default 100 ms.
	PollInterval time.Duration
	// Lease is how long a claim hides its events from other dispatchers. Default 15 s.
	Lease time.Duration
	// PublishTimeout bounds the claiming and publishing of one batch. It must be
	// shorter than Lease. Default 10 s.
	PublishTimeout time.Duration
	// MaxAttempts is how many rejections make an event DEAD. Default 10.
	MaxAttempts int
	// FirstBackoff and MaxBackoff bound the random wait after a rejection, whose
	// ceiling doubles each time. Defaults 1 s and 5 minutes.
	FirstBackoff, MaxBackoff time.Duration
	// Logger defaults to slog.Default.
	Logger *slog.Logger
	// Observe, if set, is told of every try, for metrics and spans.
	Observe func(context.Context, []Publication)
}

// Validate reports settings that a dispatcher would refuse.
func (c DispatcherConfig) Validate() error {
	c = c.withDefaults()
	if min(c.BatchSize, c.MaxAttempts) < 0 || min(c.PollInterval, c.Lease, c.PublishTimeout, c.FirstBackoff, c.MaxBackoff) < 0 {
		return errors.New("the outbox's sizes, attempts and durations cannot be negative")
	}
	if c.Lease <= c.PublishTimeout {
		return fmt.Errorf("the outbox lease (%v) must be longer than the publish timeout (%v), or two dispatchers could hold one event",
			c.Lease, c.PublishTimeout)
	}
	return nil
}

func (c DispatcherConfig) withDefaults() DispatcherConfig {
	c.Source = cmp.Or(c.Source, "/outbox")
	c.BatchSize = cmp.Or(c.BatchSize, 1000)
	c.PollInterval = cmp.Or(c.PollInterval, 100*time.Millisecond)
	c.Lease = cmp.Or(c.Lease, 15*time.Second)
	c.PublishTimeout = cmp.Or(c.PublishTimeout, 10*time.Second)
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 10)
	c.FirstBackoff = cmp.Or(c.FirstBackoff, time.Second)
	c.MaxBackoff = cmp.Or(c.MaxBackoff, 5*time.Minute)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

// A Dispatcher moves events from the outbox to a broker. Any number may share
// one outbox.
type Dispatcher struct {
	pool      *pgxpool.Pool
	publisher Publisher
	config    DispatcherConfig
	nudges    chan struct{}
	claimFrom time.Time
	lastSweep time.Time
	lastBatch int

	unvacuumed int
	vacuumDue  chan struct{}
}

// NewDispatcher returns a dispatcher, or what is wrong with config.
func NewDispatcher(pool *pgxpool.Pool, publisher Publisher, config DispatcherConfig) (*Dispatcher, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	return &Dispatcher{
		pool: pool, publisher: publisher, config: config.withDefaults(),
		nudges: make(chan struct{}, 1), vacuumDue: make(chan struct{}, 1),
	}, nil
}

// Nudge says that events were committed, which spares them the wait for the
// next poll. It never blocks, and nothing is lost without it.
func (d *Dispatcher) Nudge() { signal(d.nudges) }

// Run dispatches until ctx ends. It waits out outages of the broker and the database.
func (d *Dispatcher) Run(ctx context.Context) {
	var vacuums sync.WaitGroup
	defer vacuums.Wait()
	vacuums.Go(func() { d.vacuumWhenDue(ctx) })

	outage := outageWaits()
	for ctx.Err() == nil {
		started := time.Now()
		more, err := d.pass(ctx)
		if err != nil {
			if ctx.Err() == nil {
				d.config.Logger.WarnContext(ctx, "cannot dispatch; events wait in the outbox", "code", codePublishFailed, "error", err)
			}
			pause(ctx, outage.NextBackOff(), nil)
			continue
		}
		outage.Reset()
		if !more {
			pause(ctx, d.config.PollInterval, d.nudges)
			interval := min(max(time.Duration(d.lastBatch)*passIntervalPerEvent, shortestPassInterval), longestPassInterval)
			pause(ctx, interval-time.Since(started), nil)
		}
	}
}

// pass claims, publishes and settles one batch, and reports whether more is due.
func (d *Dispatcher) pass(ctx context.Context) (more bool, err error) {
	if err := d.publisher.Connect(ctx); err != nil {
		return false, fmt.Errorf("connect to the broker: %w", err)
	}
	// A batch that has begun is seen through at shutdown, so that its events do
	// not wait out their lease. Both clocks start before the lease does.
	leaseCtx, endLease := context.WithTimeout(context.WithoutCancel(ctx), d.config.Lease)
	defer endLease()
	publishCtx, endPublishing := context.WithTimeout(leaseCtx, d.config.PublishTimeout)
	defer endPublishing()

	claimed, err := d.claim(publishCtx)
	if err != nil {
		return false, fmt.Errorf("claim: %w", err)
	}
	d.lastBatch = len(claimed.events)
	full := claimed.looked == d.config.BatchSize
	if len(claimed.events) == 0 {
		return full, nil
	}
	settled, publications := d.publishClaim(publishCtx, claimed)
	woke, err := backoff.RetryWithData(func() (bool, error) {
		return txretry.Run(leaseCtx, d.pool, settled.write, readCommitted)
	}, backoff.WithContext(outageWaits(), leaseCtx))
	if err != nil {
		return false, fmt.Errorf("settle: %w", err)
	}
	d.noteFinished(len(settled.published))
	d.report(ctx, publications)
	return full || woke, nil
}

func (d *Dispatcher) claim(ctx context.Context) (claim, error) {
	from, limit, lease := d.claimFrom, d.config.BatchSize, d.config.Lease
	if time.Since(d.lastSweep) >= sweepInterval {
		from, d.lastSweep = time.Time{}, time.Now()
	}
	claimed, err := txretry.Run(ctx, d.pool, func(ctx context.Context, tx *txretry.Tx) (claim, error) {
		return claimDue(ctx, tx, from, limit, lease)
	}, readCommitted)
	if claimed.looked > 0 {
		d.claimFrom = claimed.lastDue.Add(-claimSlack)
	}
	return claimed, err
}

func (d *Dispatcher) report(ctx context.Context, publications []Publication) {
	var doubt error
	for _, p := range publications {
		switch p.Status {
		case Dead:
			d.config.Logger.ErrorContext(ctx, "an event is dead and holds back its aggregate", "code", codeDeadLetter, "event", p.Event.ID, "error", p.Err)
		case Failed:
			d.config.Logger.WarnContext(ctx, "an event was rejected and will be tried again", "code", codePublishFailed, "event", p.Event.ID, "error", p.Err)
		case Pending:
			doubt = p.Err
		default:
		}
	}
	if doubt != nil {
		d.config.Logger.WarnContext(ctx, "the broker did not confirm some events; they will be sent again", "code", codePublishFailed, "error", doubt)
	}
	if d.config.Observe != nil {
		d.config.Observe(ctx, publications)
	}
}
