package effects

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
	"github.com/purchased/purchased/purchase"
)

// A consumer that has prefetched messages takes the next within milliseconds.
const idleAfter = time.Second

// A repairer tells lost events from late ones, and hands the lost ones straight to
// this process's consumer. Through the broker they would reach every other queue
// again, and could be lost again. A wrong guess costs nothing but the work: the
// dedup marker drops whichever copy comes second.
type repairer struct {
	worker  Worker
	source  outbox.Source
	inspect func(context.Context, string) (rabbitmq.QueueState, error)
	observe func(ctx context.Context, effect string, repaired int)

	mu sync.Mutex
	// busySince is when the consumer began its present batch, or zero.
	busySince time.Time
	// reached is the time of the newest event in the last batch that had an effect, and reachedAt is when.
	reached, reachedAt time.Time
}

// RepairWith lets the reconciler repair through a worker, whose consumer must have
// its Source and Observe already. Observe is told how many effects each repair made.
func (r *Reconciler) RepairWith(w Worker, inspect func(context.Context, string) (rabbitmq.QueueState, error), observe func(context.Context, string, int)) {
	p := &repairer{worker: w, source: w.Consumer.Source, inspect: inspect, observe: observe}
	observeBatch := w.Consumer.Observe
	w.Consumer.Source, w.Consumer.Observe = p, func(ctx context.Context, batch outbox.Batch) {
		p.noteBatch(batch)
		observeBatch(ctx, batch)
	}
	r.repairer = p
}

// Consume is the worker's source, watched.
func (p *repairer) Consume(ctx context.Context, handle func(context.Context, []outbox.Message) error) error {
	return p.source.Consume(ctx, func(ctx context.Context, messages []outbox.Message) error {
		p.setBusySince(time.Now())
		defer p.setBusySince(time.Time{})
		return handle(ctx, messages)
	})
}

func (p *repairer) setBusySince(since time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busySince = since
}

func (p *repairer) noteBatch(batch outbox.Batch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(batch.Applied) > 0 && !p.busySince.IsZero() {
		p.reached, p.reachedAt = batch.Applied[len(batch.Applied)-1].Time, time.Now()
	}
}

// queueIsEmpty holds if the queue has given out all its messages, and the consumer is not stuck on one.
func (p *repairer) queueIsEmpty(ctx context.Context) bool {
	if p == nil {
		return false
	}
	state, err := p.inspect(ctx, p.worker.Queue())
	p.mu.Lock()
	defer p.mu.Unlock()
	return err == nil && state.Waiting == 0 && state.Consumers > 0 && (p.busySince.IsZero() || time.Since(p.busySince) < idleAfter)
}

// hasYetToReach holds while the consumer works through events from before that time.
func (p *repairer) hasYetToReach(at time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A queue that is this far behind has messages waiting, so it is the clock that stepped.
	const clockStep = time.Minute
	return time.Since(p.reachedAt) < idleAfter && p.reached.Before(at) && at.Sub(p.reached) < clockStep
}

// repair makes the events of these operations again, from the ledger.
func (p *repairer) repair(ctx context.Context, ids []purchase.EntryID) error {
	consumer := p.worker.Consumer
	rows, _ := consumer.Pool.Query(ctx, `SELECT entry_id, coalesce(more_entries, 0) FROM ledger WHERE entry_id = ANY($1)`, ids)
	ranges, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (entries purchase.EntryRange, err error) {
		var more int
		err = row.Scan(&entries.First, &more)
		entries.Last = entries.First.Plus(more)
		return entries, err
	})
	if err != nil {
		return err
	}
	operations, err := purchase.ReadOperations(ctx, consumer.Pool, ranges...)
	if err != nil {
		return err
	}
	events, err := purchase.Events(ctx, consumer.Pool, operations)
	if err != nil {
		return err
	}
	repaired, err := p.worker.Apply(ctx, events)
	if repaired > 0 {
		consumer.Logger.WarnContext(ctx, "the broker lost events; their effects were made from the ledger",
			"code", "EFFECTS_REPAIRED", "consumer", consumer.Name, "events", repaired, "first", events[0].ID)
		p.observe(ctx, consumer.Name, repaired)
	}
	return err
}
