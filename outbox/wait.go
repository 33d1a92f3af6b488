package outbox

import (
	"context"
	"math/rand/v2"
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

// doubled is first, doubled for each earlier failure, up to longest.
func doubled(first, longest time.Duration, earlierFailures int) time.Duration {
	if first <= longest>>earlierFailures {
		return first << earlierFailures
	}
	return longest
}

// fullJitter draws from zero up to a ceiling that doubles with each failure.
func fullJitter(first, longest time.Duration, earlierFailures int) time.Duration {
	return rand.N(doubled(first, longest, earlierFailures))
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
