package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/internal/waves"
)

var errQueuesGone = errors.New("the queues for this type are gone, and will be declared again")

// A Publisher is an [outbox.SplitPublisher] that fails closed: messages are
// persistent, mandatory and confirmed. The configured queues and the subscribers
// have a connection each, since the broker does not say which queue refused a
// message. One dispatcher uses it at a time.
type Publisher struct {
	broker              *Broker
	queues, subscribers outlet
	throttles           throttles
}

// Publisher returns a publisher, which connects when it is first used.
func (b *Broker) Publisher() *Publisher {
	return &Publisher{broker: b, queues: outlet{broker: b}, subscribers: outlet{broker: b}, throttles: throttles{}}
}

// Connect connects and declares the topology, unless it is connected already.
func (p *Publisher) Connect(ctx context.Context) error { return p.queues.connect(ctx) }

// Close ends the connections.
func (p *Publisher) Close() {
	p.queues.close()
	p.subscribers.close()
}

// Publish sends the messages to the queues and then to subscribers. A message
// that no queue takes, or that the broker refuses outright, is [outbox.ErrRejected].
func (p *Publisher) Publish(ctx context.Context, messages []outbox.Message) []error {
	results := p.PublishToQueues(ctx, messages)
	queued, positions := pick(messages, func(i int) bool { return results[i] == nil })
	for n, err := range p.PublishToSubscribers(ctx, queued) {
		results[positions[n]] = err
	}
	return results
}

// PublishToQueues sends, in bundles, the messages that a configured queue takes.
// The others succeed, unless they follow one that fails.
func (p *Publisher) PublishToQueues(ctx context.Context, messages []outbox.Message) []error {
	taken := map[string]bool{}
	wanted, positions := pick(messages, func(i int) bool {
		eventType := messages[i].Type
		if _, known := taken[eventType]; !known {
			taken[eventType] = p.broker.hasQueueFor(eventType)
		}
		return taken[eventType]
	})
	results := make([]error, len(messages))
	for n, err := range waves.Run(ctx, aggregatesOf(wanted), maxWaves, func(pending []int, answer func(int, error)) {
		parcels := p.broker.bundles(wanted, pending)
		for n, err := range p.queues.send(ctx, parcels) {
			switch {
			case errors.Is(err, errUnroutable):
				err = errQueuesGone
				p.queues.close() // reconnecting declares them
			case tooLarge(err):
				err = fmt.Errorf("%w: %w", outbox.ErrRejected, err)
			}
			for _, position := range parcels[n].positions {
				answer(position, err)
			}
		}
	}) {
		results[positions[n]] = err
	}
	stopped := map[string]bool{}
	for i := range messages {
		if aggregate := messages[i].Aggregate; stopped[aggregate] {
			results[i] = cmp.Or(results[i], waves.ErrHeldBack)
		} else if results[i] != nil && aggregate != "" {
			stopped[aggregate] = true
		}
	}
	return results
}

// Each wave waits for the broker's disk, and a batch should not outlast its lease.
const maxWaves = 64

func pick(messages []outbox.Message, keep func(position int) bool) (picked []outbox.Message, positions []int) {
	picked, positions = make([]outbox.Message, 0, len(messages)), make([]int, 0, len(messages))
	for i := range messages {
		if keep(i) {
			picked, positions = append(picked, messages[i]), append(positions, i)
		}
	}
	return picked, positions
}

func aggregatesOf(messages []outbox.Message) []string {
	aggregates := make([]string, len(messages))
	for i := range messages {
		aggregates[i] = messages[i].Aggregate
	}
	return aggregates
}
