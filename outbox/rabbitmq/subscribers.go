package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/internal/waves"
)

// A route is all of a message that a binding can match on.
type route struct{ eventType, traceParent string }

// PublishToSubscribers sends each message by itself, after the confirm of the one
// before it in its aggregate.
//
// The first message of a route goes alone. If it comes back because nobody is
// bound, the others would have too, and are spared the trip.
func (p *Publisher) PublishToSubscribers(ctx context.Context, messages []outbox.Message) []error {
	bound := map[route]bool{}        // absent until the route has been tried
	untaken := map[string]error{}    // by type, the result of a message that nobody is bound to
	busy := make(map[string]bool, 8) // the aggregates that this wave can take no more of
	return waves.Run(ctx, aggregatesOf(messages), maxWaves, func(pending []int, answer func(int, error)) {
		var parcels []parcel
		probed, sent := map[route]bool{}, map[string]int{}
		clear(busy)
		for _, i := range pending {
			message := &messages[i]
			if busy[message.Aggregate] {
				continue
			}
			way := route{message.Type, message.TraceParent}
			isBound, tried := bound[way]
			switch window, refusal := p.throttles.allowance(message.Type); {
			case tried && !isBound:
				if answer(i, untaken[message.Type]); untaken[message.Type] == nil {
					continue
				}
			case refusal != nil:
				answer(i, refusal)
			case sent[message.Type] < window && (tried || !probed[way]):
				parcels, probed[way] = append(parcels, p.broker.single(messages, i)), true
				sent[message.Type]++
			}
			busy[message.Aggregate] = message.Aggregate != ""
		}
		verdicts := map[string]error{} // by type: nil if all were taken, or a refusal
		for n, err := range p.subscribers.send(ctx, parcels) {
			i := parcels[n].positions[0]
			eventType := messages[i].Type
			bound[route{eventType, messages[i].TraceParent}] = !errors.Is(err, errUnroutable)
			switch {
			case errors.Is(err, errUnroutable):
				err = p.broker.untaken(eventType)
				untaken[eventType] = err
			case tooLarge(err):
				err = fmt.Errorf("%w: %w", outbox.ErrRejected, err)
			case errors.Is(err, errNacked), errors.Is(err, errUnconfirmed) && ctx.Err() != nil:
				err = fmt.Errorf("%w of type %q on exchange %s: %w", outbox.ErrRefused, eventType, p.broker.config.Exchange, err)
				verdicts[eventType] = err
			}
			if _, judged := verdicts[eventType]; !judged && err == nil {
				verdicts[eventType] = nil
			}
			answer(i, err)
		}
		for eventType, refusal := range verdicts {
			p.throttles.note(eventType, refusal)
		}
	})
}

func (b *Broker) untaken(eventType string) error {
	if b.hasQueueFor(eventType) || anyMatches(b.config.Optional, eventType) {
		return nil
	}
	return fmt.Errorf("%w: %w to %q", outbox.ErrRejected, errUnroutable, eventType)
}

const (
	firstThrottleWait   = time.Second
	longestThrottleWait = 8 * time.Second
)

// A message that one queue refuses still reaches the others, and reaches them
// again with every retry. So after a refusal its type waits, is tried with one
// message, and doubles its pace with each wave that is taken.
type throttle struct {
	refusal error
	until   time.Time
	wait    time.Duration
	window  int
}

// throttles holds the types that were refused lately.
type throttles map[string]*throttle

// allowance is how many messages of the type may go in one wave, or why none may.
func (t throttles) allowance(eventType string) (window int, refusal error) {
	switch state := t[eventType]; {
	case state == nil:
		return maxInFlight, nil
	case time.Now().Before(state.until):
		return 0, state.refusal
	default:
		return state.window, nil
	}
}

func (t throttles) note(eventType string, refusal error) {
	switch state := t[eventType]; {
	case refusal != nil:
		wait := firstThrottleWait
		if state != nil && state.window == 1 {
			wait = min(2*state.wait, longestThrottleWait)
		}
		t[eventType] = &throttle{refusal: refusal, until: time.Now().Add(wait), wait: wait, window: 1}
	case state != nil:
		if state.window *= 2; state.window >= maxInFlight {
			delete(t, eventType)
		}
	}
}
