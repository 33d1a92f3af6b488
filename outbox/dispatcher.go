package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Stable values of the "code" attribute in logs.
const (
	codePublishFailed = "OUTBOX_PUBLISH_FAILED"
	codeDeadLetter    = "OUTBOX_DEAD_LETTER"
	codeConsumeFailed = "OUTBOX_CONSUME_FAILED"
	codeRefused       = "OUTBOX_SUBSCRIBER_REFUSING"
	codeSendFailed    = "OUTBOX_SEND_FAILED"
)

// DispatcherConfig tunes a [Dispatcher]. A zero field takes its default.
type DispatcherConfig struct {
	// Source is the CloudEvents source of every event. Default "/outbox".
	Source string
	// BatchSize is the most events in one claim, but for the rest of a pack. Default 1,000.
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
	// Observe, if set, is told of every try, for metrics and spans. Calls may overlap.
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
	stage
	publisher Publisher
}

// NewDispatcher returns a dispatcher, or what is wrong with config.
func NewDispatcher(pool *pgxpool.Pool, publisher Publisher, config DispatcherConfig) (*Dispatcher, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	config = config.withDefaults()
	vacuum := &vacuum{pool: pool, due: make(chan struct{}, 1)}
	d := &Dispatcher{publisher: publisher, stage: stage{
		pool: pool, config: config, vacuum: vacuum, nudges: make(chan struct{}, 1),
		send: oneAtATime(publisher), longestRun: maxRun,
	}}
	if split, ok := publisher.(SplitPublisher); ok {
		d.send, d.longestRun = split.PublishToQueues, config.BatchSize
		d.subscribers = &stage{
			pool: pool, config: config, vacuum: vacuum, nudges: make(chan struct{}, 1),
			send: split.PublishToSubscribers, longestRun: maxRun, queued: true,
		}
	}
	return d, nil
}

// Nudge says that events were committed, which spares them the wait for the
// next poll. It never blocks, and nothing is lost without it.
func (d *Dispatcher) Nudge() { signal(d.nudges) }

// Run dispatches until ctx ends. It waits out outages of the broker and the database.
func (d *Dispatcher) Run(ctx context.Context) {
	defer d.handovers.Wait()
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { d.vacuum.run(ctx) })
	if d.subscribers != nil {
		background.Go(func() { d.subscribers.run(ctx, d.subscribers.pass) })
	}
	d.run(ctx, func(ctx context.Context) (bool, error) {
		if err := d.publisher.Connect(ctx); err != nil {
			return false, fmt.Errorf("connect to the broker: %w", err)
		}
		return d.pass(ctx)
	})
}
