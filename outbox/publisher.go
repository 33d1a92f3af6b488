package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/purchased/purchased/outbox/internal/waves"
)

var (
	// ErrRejected marks a publishing error as the fault of the message itself.
	// Only such errors spend an event's attempts.
	ErrRejected = errors.New("message rejected")
	// ErrRefused marks a publishing error as the fault of a queue, such as a full one.
	ErrRefused = errors.New("a queue refuses messages")
)

// A Publisher hands messages to a broker. One dispatcher uses it at a time.
type Publisher interface {
	// Connect returns nil once the broker can take messages. It is called
	// before every claim, so it should cost nothing while connected.
	Connect(ctx context.Context) error
	// Publish returns one result for each message, by the time ctx ends. Nil
	// means that the broker has made it durable: every doubt is an error.
	Publish(ctx context.Context, messages []Message) []error
}

// A SplitPublisher reaches the application's own queues and other programs'
// apart, so that a dispatcher can keep the first going while the second are stuck.
// A dispatcher calls these two methods in place of Publish, both at once.
//
// Each may be given several messages of one aggregate, oldest first. It must
// keep them in order, and fail all that follow one that fails.
type SplitPublisher interface {
	Publisher
	PublishToQueues(ctx context.Context, messages []Message) []error
	PublishToSubscribers(ctx context.Context, messages []Message) []error
}

// A Publication is one try at publishing one event.
type Publication struct {
	Event   Event
	Started time.Time
	// Status is Published, Failed, Dead, or Pending if the broker was at fault.
	Status Status
	Err    error
}

// A sendFunc publishes messages, and keeps each aggregate's in order.
type sendFunc func(context.Context, []Message) []error

// oneAtATime gives a plain publisher at most one message of an aggregate in each call.
func oneAtATime(publisher Publisher) sendFunc {
	return func(ctx context.Context, messages []Message) []error {
		aggregates := make([]string, len(messages))
		for i := range messages {
			aggregates[i] = messages[i].Aggregate
		}
		return waves.Run(ctx, aggregates, maxRun, func(pending []int, answer func(int, error)) {
			heads := waves.Heads(aggregates, pending)
			wave := make([]Message, len(heads))
			for n, i := range heads {
				wave[n] = messages[i]
			}
			for n, err := range publisher.Publish(ctx, wave) {
				answer(heads[n], err)
			}
		})
	}
}

// publish returns one result for each event. One that cannot be encoded is
// rejected, and holds back the rest of its aggregate.
func (send sendFunc) publish(ctx context.Context, source string, events []leasedEvent) []error {
	results := make([]error, len(events))
	messages, positions := make([]Message, 0, len(events)), make([]int, 0, len(events))
	stopped := map[string]bool{}
	for i := range events {
		event := &events[i]
		if stopped[event.Aggregate] {
			results[i] = waves.ErrHeldBack
			continue
		}
		if event.message.Body == nil {
			var err error
			if event.message, err = event.Encode(source); err != nil {
				results[i], stopped[event.Aggregate] = fmt.Errorf("%w: %w", ErrRejected, err), event.Aggregate != ""
				continue
			}
		}
		messages, positions = append(messages, event.message), append(positions, i)
	}
	if len(messages) > 0 {
		for n, err := range send(ctx, messages) {
			results[positions[n]] = err
		}
	}
	return results
}
