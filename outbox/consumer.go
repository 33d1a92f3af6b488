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

const (
	// A batch that takes longer is too large, or stuck on a lock or a dead link. It starts over, smaller.
	defaultApplyTimeout = 10 * time.Second
	// Bounds the outbox's own small statements.
	queryTimeout = 10 * time.Second
)

// After a duplicate, batches are checked for others for this long.
const duplicateCheckWindow = 10 * time.Second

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
	// Foreign holds the events that the consumer's Screen disowned.
	Foreign []Event
}

// A Verdict is what a consumer's Screen makes of an event that has no dedup marker.
type Verdict int

// Only an admitted event reaches the handler, and keeps a marker.
const (
	Admitted Verdict = iota
	// Duplicate is for an event whose marker the application has pruned.
	Duplicate
	// Foreign is for an event that this database did not commit.
	Foreign
	// Ignored is for an event that is none of the consumer's business.
	Ignored
)

// A Consumer applies the effect of each event once, however often it is
// delivered. Consumers of one name may compete for a queue.
type Consumer struct {
	// Name scopes the dedup markers. Under a new name, every event is new again.
	Name   string
	Pool   *pgxpool.Pool
	Source Source
	Handle Handler
	// Screen, if set, returns a verdict for each event before Handle sees any. It
	// runs in the same transaction, after the markers are taken.
	Screen func(ctx context.Context, tx *txretry.Tx, events []Event) ([]Verdict, error)
	// Timeout bounds one transaction. Batches shrink until they fit; a single
	// event that does not is tried again. Default 10 s.
	Timeout time.Duration
	// Logger defaults to slog.Default.
	Logger *slog.Logger
	// Observe, if set, is told of each batch, for metrics and spans.
	Observe func(context.Context, Batch)

	checkUntil atomic.Int64
	// batchLimit is the most events in one transaction. It is 0, for no limit, until a batch is too slow.
	batchLimit atomic.Int64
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

// Apply handles events that did not come from the Source, such as those that the
// broker lost. It applies, drops or parks each as if it had, and returns how
// many it applied. It may be called while the consumer runs.
func (c *Consumer) Apply(ctx context.Context, events []Event) (applied int, err error) {
	messages := make([]Message, len(events))
	for i, event := range events {
		if messages[i], err = event.Encode("/" + c.Name); err != nil {
			return 0, fmt.Errorf("outbox: event %.40q: %w", event.ID, err)
		}
	}
	progress, err := c.handle(ctx, messages)
	return progress.applied, err
}

// handlePatiently holds on to a batch while the database is away: giving it
// back would only spin it through the broker.
func (c *Consumer) handlePatiently(ctx context.Context, messages []Message) error {
	outage := outageWaits()
	for {
		progress, err := c.handle(ctx, messages)
		if err == nil || ctx.Err() != nil {
			return err
		}
		messages = messages[progress.done:]
		c.log().WarnContext(ctx, "cannot apply messages; they will be tried again", "code", codeConsumeFailed, "error", err)
		pause(ctx, outage.NextBackOff(), nil)
	}
}

// A progress counts the messages that are dealt with, and those of them that had an effect.
type progress struct{ done, applied int }

// handle applies or parks the messages in turn, and stops at an outage. A batch
// with a faulty message is halved until that message stands alone.
func (c *Consumer) handle(ctx context.Context, messages []Message) (p progress, err error) {
	timeout := cmp.Or(c.Timeout, defaultApplyTimeout)
	for size := len(messages); p.done < len(messages); {
		limit := int(c.batchLimit.Load())
		size = min(size, len(messages)-p.done, cmp.Or(limit, size))
		batch, started := messages[p.done:p.done+size], time.Now()
		applied, err := c.apply(ctx, batch, timeout)
		took := time.Since(started)
		switch {
		case err == nil:
			if size == limit && took < timeout/4 {
				c.batchLimit.Store(int64(2 * limit))
			}
			p.done, p.applied, size = p.done+size, p.applied+applied, 2*size
		case took >= timeout:
			c.batchLimit.Store(int64(max(size/4, 1)))
			return p, fmt.Errorf("%d events took over %v: %w", size, timeout, err)
		case ctx.Err() != nil || txretry.Transient(err):
			return p, err
		case size > 1:
			size /= 2
		default:
			if err := c.park(ctx, batch[0], err); err != nil {
				return p, err
			}
			p.done++
		}
	}
	return p, nil
}

func (c *Consumer) apply(ctx context.Context, messages []Message, timeout time.Duration) (applied int, err error) {
	defer recoverInto(&err)
	started := time.Now()
	events := make([]Event, len(messages))
	for i, message := range messages {
		if events[i], err = message.decode(); err != nil {
			return 0, errors.New(err.Error()) // unwrapped, or a cut-off body would pass for a lost connection
		}
	}
	// Sorted, so that competing consumers take their markers in one order.
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.ID, b.ID) })

	applyCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// We insert markers without checking. After a duplicate, the batch runs again
	// with the check, and so do those that follow for a while.
	check := started.UnixNano() < c.checkUntil.Load()
	batch, err := c.commit(applyCtx, events, check)
	if err != nil && !check && !txretry.Transient(err) {
		c.checkUntil.Store(started.Add(duplicateCheckWindow).UnixNano())
		batch, err = c.commit(applyCtx, events, true)
	}
	if err == nil && c.Observe != nil {
		batch.Consumer, batch.Started = c.Name, started
		c.Observe(ctx, batch)
	}
	return len(batch.Applied), err
}

// recoverInto turns a panic into an error: an event that crashes its handler
// would otherwise crash every restart.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the handler panicked: %v", cause)
	}
}

func (c *Consumer) commit(ctx context.Context, events []Event, check bool) (Batch, error) {
	return txretry.Run(ctx, c.Pool, func(ctx context.Context, tx *txretry.Tx) (Batch, error) {
		fresh, err := markHandled(ctx, tx, c.Name, events, check)
		if err != nil {
			return Batch{}, err
		}
		batch, err := c.screen(ctx, tx, fresh)
		batch.Duplicates += len(events) - len(fresh)
		if err != nil || len(batch.Applied) == 0 {
			return batch, err
		}
		return batch, c.Handle(ctx, tx, batch.Applied)
	}, readCommitted)
}

// screen takes back the markers of the events that are not admitted.
func (c *Consumer) screen(ctx context.Context, tx *txretry.Tx, events []Event) (Batch, error) {
	if c.Screen == nil || len(events) == 0 {
		return Batch{Applied: events}, nil
	}
	verdicts, err := c.Screen(ctx, tx, events)
	if err != nil {
		return Batch{}, err
	}
	batch := Batch{Applied: make([]Event, 0, len(events))}
	var dropped []string
	for i, event := range events {
		switch verdicts[i] {
		case Admitted:
			batch.Applied = append(batch.Applied, event)
			continue
		case Duplicate:
			batch.Duplicates++
		case Foreign:
			batch.Foreign = append(batch.Foreign, event)
		case Ignored:
		}
		dropped = append(dropped, event.ID)
	}
	if len(dropped) > 0 {
		tx.Queue(unmarkSQL, c.Name, dropped)
	}
	return batch, nil
}
