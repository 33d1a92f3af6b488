package status

import (
	"context"
	"time"

	"github.com/purchased/purchased/outbox/rabbitmq"
)

// Broker checks that this instance reaches the broker.
func Broker(inspector *rabbitmq.Inspector, queue string) Check {
	return Check{Local: true, Grace: blip, Find: func(ctx context.Context) ([]Problem, error) {
		if _, err := inspector.Inspect(ctx, queue); err != nil {
			return []Problem{Problemf(BrokerAway, "The broker cannot be reached, so mail and counters wait: %v.", err)}, nil
		}
		return nil, nil
	}}
}

// Consumed checks that somebody consumes a queue, even while it is empty.
func Consumed(inspector *rabbitmq.Inspector, queue string) Check {
	return Check{Local: true, Grace: Late, Find: func(ctx context.Context) ([]Problem, error) {
		if state, err := inspector.Inspect(ctx, queue); err == nil && state.Consumers == 0 {
			return []Problem{Problemf(ConsumerBehind, "No process consumes the queue %s.", queue)}, nil
		}
		return nil, nil // an absent broker is another check's finding
	}}
}

// Purchases checks that this instance does not fail most purchases. It reads running totals.
func Purchases(answered, failed func() int64) Check {
	answers, failures := rise(answered, Late), rise(failed, Late)
	return Check{Local: true, Find: func(context.Context) ([]Problem, error) {
		if failures, answers := failures(), answers(); failures > 0 && 2*failures >= answers {
			return []Problem{Problemf(PurchasesFailing, "%d of the last %d purchases failed with a server error, such as 503.", failures, answers)}, nil
		}
		return nil, nil
	}}
}

// Foreign checks that this instance gets no events of another database. It reads a running total.
func Foreign(dropped func() int64) Check {
	// Long enough for an alert to fire on a single one.
	recent := rise(dropped, 2*time.Minute)
	return Check{Local: true, Find: func(context.Context) ([]Problem, error) {
		if count := recent(); count > 0 {
			return []Problem{Problemf(ForeignEvents, "Events that this database did not commit were dropped in the last two minutes: %d. "+
				"Another shop uses the same virtual host, or the database was restored.", count)}, nil
		}
		return nil, nil
	}}
}

// rise returns how much a total has risen within a window, if it is called once in each check.
func rise(total func() int64, window time.Duration) func() int64 {
	readings := make([]int64, window/checkInterval)
	return func() int64 {
		now, oldest := total(), readings[0]
		readings = append(readings[1:], now)
		return now - oldest
	}
}
