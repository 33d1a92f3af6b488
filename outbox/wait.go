package outbox

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// outageWaits never gives up, and never waits so long that work would resume
// more than about two seconds after a server's return.
func outageWaits() backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond),
		backoff.WithMaxInterval(1500*time.Millisecond),
		backoff.WithMaxElapsedTime(0),
	)
}

// pause waits for the duration, the end of ctx or a signal on interrupt.
func pause(ctx context.Context, duration time.Duration, interrupt <-chan struct{}) {
	select {
	case <-time.After(duration):
	case <-interrupt:
	case <-ctx.Done():
	}
}

// signal never blocks: one that is still pending stands for this one too.
func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
