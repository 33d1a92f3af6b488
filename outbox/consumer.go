package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

// A batch that takes longer is stuck on a lock or a dead link, and starts over.
const applyTimeout = 10 * time.Second

// After a duplicate, batches are checked for others for this long.
const duplicateSpell = 10 * time.Second

// A Source delivers a queue's messages, at least once each.
type Source interface {
	// Consume passes batches to handle, one at a time, and acknowledges a batch
	// once handle has returned nil. It returns when ctx ends, handle fails or
	// the broker is lost; what was not acknowledged is delivered again.
	Consume(ctx context.Context, handle func(context.Context, []Message) error) error
}

// A Handler writes the effects of events that its consumer has not seen before.
// It runs at READ COMMITTED, with their dedup markers, and may be run again, so
// it must touch only tx. It must not depend on the order of events.
type Handler func(ctx context.Context, tx *txretry.Tx, events []Event) error

// A Batch reports one committed batch of a consumer.
type Batch struct {
	Consumer   string
	Started    time.Time
	Applied    []Event
	Duplicates int
}

// A Consumer applies the effect of each event once, however often it is
// delivered. Consumers of one name may compete for a queue.
type Consumer struct {
	// Name scopes the dedup markers. Under a new name, every event is new again.
	Name   string
	Pool   *pgxpool.Pool
	Source Source
	Handle Handler
	// Logger defaults to slog.Default.
	Logger *slog.Logger
	// Observe, if set, is told of each batch, for metrics and spans.
	Observe func(context.Context, Batch)

	checkUntil atomic.Int64
}

// Run consumes until ctx ends. It waits out outages of the broker and the
// database, parks the messages that it cannot handle, and takes up those that
// an operator redrives.
func (c *Consumer) Run(ctx context.Context) {
	var redrives sync.WaitGroup
	defer redrives.Wait()
	redrives.Go(func() { c.watchRedrives(ctx) })

	outage := outageWaits()
	for {
		err := c.Source.Consume(ctx, func(ctx context.Context, messages []Message) error {
			outage.Reset()
			return c.handlePatiently(ctx, messages)
		})
		if ctx.Err() != nil {
			return
		}
		c.log().WarnContext(ctx, "no messages from the broker; reconnecting", "code", codeConsumeFailed, "error", err)
		pause(ctx, outage.NextBackOff(), nil)
	}
}

func (c *Consumer) log() *slog.Logger {
	return cmp.Or(c.Logger, slog.Default()).With("consumer", c.Name)
}

// handlePatiently holds on to a batch while the database is away: giving it
// back would only spin it through the broker.
func (c *Consumer) handlePatiently(ctx context.Context, messages []Message) error {
	outage := outageWaits()
	for {
		err := c.handle(ctx, messages)
		if err == nil || ctx.Err() != nil {
			return err
		}
		c.log().WarnContext(ctx, "cannot apply messages; they will be tried again", "code", codeConsumeFailed, "error", err)
		pause(ctx, outage.NextBackOff(), nil)
	}
}

// handle applies or parks every message. A batch with a faulty message is
// halved until that message stands alone.
func (c *Consumer) handle(ctx context.Context, messages []Message) error {
	err := c.apply(ctx, messages)
	switch {
	case err == nil || txretry.Transient(err):
		return err
	case len(messages) == 1:
		return c.park(ctx, messages[0], err)
	}
	half := len(messages) / 2
	if err := c.handle(ctx, messages[:half]); err != nil {
		return err
	}
	return c.handle(ctx, messages[half:])
}

func (c *Consumer) apply(ctx context.Context, messages []Message) (err error) {
	defer func() {
		// A message that crashes its handler would otherwise crash every restart.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the handler panicked: %v", cause)
		}
	}()
	started := time.Now()
	events := make([]Event, len(messages))
	for i, message := range messages {
		if events[i], err = message.decode(); err != nil {
			return errors.New(err.Error()) // unwrapped, or a cut-off body would pass for a lost connection
		}
	}
	// Sorted, so that competing consumers take their markers in one order.
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.ID, b.ID) })

	applyCtx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	// Duplicates are rare and come in spells, so the usual batch is not checked
	// for them: the markers' key refuses it, and it runs again, checked.
	check := started.UnixNano() < c.checkUntil.Load()
	applied, err := c.commit(applyCtx, events, check)
	if err != nil && !check && !txretry.Transient(err) {
		c.checkUntil.Store(started.Add(duplicateSpell).UnixNano())
		applied, err = c.commit(applyCtx, events, true)
	}
	if err == nil && c.Observe != nil {
		c.Observe(ctx, Batch{Consumer: c.Name, Started: started, Applied: applied, Duplicates: len(events) - len(applied)})
	}
	return err
}

func (c *Consumer) commit(ctx context.Context, events []Event, check bool) ([]Event, error) {
	return txretry.Run(ctx, c.Pool, func(ctx context.Context, tx *txretry.Tx) ([]Event, error) {
		fresh, err := markHandled(ctx, tx, c.Name, events, check)
		if err != nil || len(fresh) == 0 {
			return nil, err
		}
		return fresh, c.Handle(ctx, tx, fresh)
	}, readCommitted)
}
