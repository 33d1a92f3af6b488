package outbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/purchased/purchased/internal/storable"
)

// ErrRejected marks a publishing error as the fault of the message itself.
// Only such errors spend an event's attempts.
var ErrRejected = errors.New("message rejected")

// A Publisher hands messages to a broker. One dispatcher uses it at a time.
type Publisher interface {
	// Connect returns nil once the broker can take messages. It is called
	// before every claim, so it should cost nothing while connected.
	Connect(ctx context.Context) error
	// Publish returns one result for each message, by the time ctx ends. Nil
	// means that the broker has made it durable: every doubt is an error.
	Publish(ctx context.Context, messages []Message) []error
}

// A Publication is one try at publishing one event.
type Publication struct {
	Event   Event
	Started time.Time
	// Status is Published, Failed, Dead, or Pending if the broker was at fault.
	Status Status
	Err    error
}

// intoWaves puts the nth event of each aggregate into the nth wave.
func intoWaves(events []leasedEvent) [][]leasedEvent {
	var waves [][]leasedEvent
	seen := make(map[string]int, len(events))
	for _, event := range events {
		n := seen[event.Aggregate]
		if event.Aggregate != "" {
			seen[event.Aggregate]++
		}
		if n == len(waves) {
			waves = append(waves, nil)
		}
		waves[n] = append(waves[n], event)
	}
	return waves
}

// publishClaim sends a claim wave by wave, so that an aggregate has one event
// in flight and stops at its first failure.
func (d *Dispatcher) publishClaim(ctx context.Context, claimed claim) (*settlement, []Publication) {
	settled := &settlement{leaseID: claimed.leaseID}
	publications := make([]Publication, 0, len(claimed.events))
	stopped := map[string]bool{}
	for n, wave := range intoWaves(claimed.events) {
		ready := wave[:0]
		for _, event := range wave {
			if stopped[event.Aggregate] || ctx.Err() != nil {
				settled.released = append(settled.released, event.seq)
			} else {
				ready = append(ready, event)
			}
		}
		started := time.Now()
		for i, err := range d.publishWave(ctx, ready) {
			event := ready[i]
			status := d.record(settled, event, err)
			publications = append(publications, Publication{Event: event.Event, Started: started, Status: status, Err: err})
			if err != nil {
				stopped[event.Aggregate] = true
			} else if n == 0 && event.Aggregate != "" {
				settled.advanced = append(settled.advanced, event.Aggregate)
			}
		}
	}
	return settled, publications
}

func (d *Dispatcher) publishWave(ctx context.Context, wave []leasedEvent) []error {
	results := make([]error, len(wave))
	messages := make([]Message, 0, len(wave))
	positions := make([]int, 0, len(wave))
	for i, event := range wave {
		message, err := event.encode(d.config.Source)
		if err != nil {
			results[i] = fmt.Errorf("%w: %w", ErrRejected, err)
			continue
		}
		messages, positions = append(messages, message), append(positions, i)
	}
	if len(messages) > 0 {
		answers := d.publisher.Publish(ctx, messages)
		for i, position := range positions {
			results[position] = answers[i]
		}
	}
	return results
}

func (d *Dispatcher) record(settled *settlement, event leasedEvent, err error) Status {
	if err == nil {
		settled.published = append(settled.published, event.seq)
		return Published
	}
	if !errors.Is(err, ErrRejected) {
		settled.released = append(settled.released, event.seq)
		return Pending
	}
	dead := event.attempts+1 >= d.config.MaxAttempts
	settled.faults = append(settled.faults, fault{
		seq: event.seq, dead: dead, cause: storable.Text(err.Error()),
		retryIn: fullJitter(d.config.FirstBackoff, d.config.MaxBackoff, event.attempts),
	})
	if dead {
		return Dead
	}
	return Failed
}

// fullJitter draws from zero up to a ceiling that doubles with each failure.
func fullJitter(first, longest time.Duration, earlierFailures int) time.Duration {
	ceiling := longest
	if first <= longest>>earlierFailures {
		ceiling = first << earlierFailures
	}
	return rand.N(ceiling)
}
