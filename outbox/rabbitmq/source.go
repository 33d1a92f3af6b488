package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/purchased/purchased/outbox"
)

const (
	maxBatchEvents = 1000
	// Bounds the memory of bundles that wait. Half may arrive while half are applied.
	prefetch = 128
	// Batches that are not full start this far apart, so that a busy queue is
	// applied in few transactions. A message after a lull does not wait.
	batchInterval = 10 * time.Millisecond
)

var errCancelled = errors.New("the broker cancelled the subscription; was the queue deleted?")

type source struct {
	broker *Broker
	queue  string
}

// Source returns the source for one of the configured queues.
func (b *Broker) Source(queue string) outbox.Source { return source{broker: b, queue: queue} }

func (s source) Consume(ctx context.Context, handle func(context.Context, []outbox.Message) error) error {
	var deliveries <-chan amqp.Delivery
	l, err := s.broker.connect(ctx, func(channel *amqp.Channel) (err error) {
		if err = channel.Qos(prefetch, 0, false); err == nil {
			deliveries, err = channel.Consume(s.queue, "", false, false, false, false, nil)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer l.close()

	var lastBatch time.Time
	for {
		batch, lastTag := gather(ctx, deliveries, lastBatch.Add(batchInterval))
		if len(batch) == 0 {
			return cmp.Or(ctx.Err(), l.closeCause(), errCancelled)
		}
		lastBatch = time.Now()
		if err := handle(ctx, batch); err != nil {
			return err
		}
		stuck := time.AfterFunc(callTimeout, l.sever)
		err := l.channel.Ack(lastTag, true)
		if stuck.Stop(); err != nil {
			return err
		}
	}
}

// gather waits for one delivery, then takes more until notBefore has passed and
// none is at hand. It returns nothing once the subscription or ctx has ended.
func gather(ctx context.Context, deliveries <-chan amqp.Delivery, notBefore time.Time) (batch []outbox.Message, lastTag uint64) {
	// The client hands over buffered deliveries one by one, through a goroutine,
	// so "at hand" needs a moment's grace.
	const grace = time.Millisecond
	var enough <-chan time.Time
	for taken := 0; taken < prefetch/2 && len(batch) < maxBatchEvents; taken++ {
		select {
		case delivery, open := <-deliveries:
			if !open {
				return nil, 0
			}
			batch, lastTag = unpack(batch, &delivery), delivery.DeliveryTag
			if enough == nil {
				enough = time.After(max(time.Until(notBefore), grace))
			}
		case <-enough:
			return batch, lastTag
		case <-ctx.Done():
			return nil, 0
		}
	}
	return batch, lastTag
}
