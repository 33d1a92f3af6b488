package lab

import (
	"context"
	"fmt"
	"time"
)

const (
	shortestPause = 2 * time.Millisecond
	longestPause  = 250 * time.Millisecond
	stallTimeout  = time.Minute
)

// Await polls count until it reaches want, and returns when the deciding poll
// began. It pauses for half of the time that seems to be left, so that polling
// takes little from what is measured and still sees the end promptly.
func Await(ctx context.Context, want int, count func() (int, error)) (time.Time, error) {
	var last int
	var advancedAt time.Time
	for {
		asked := time.Now()
		got, err := count()
		if err != nil || got >= want {
			return asked, err
		}
		var left time.Duration
		switch since := asked.Sub(advancedAt); {
		case advancedAt.IsZero():
			last, advancedAt = got, asked
		case got > last:
			left = since / time.Duration(got-last) * time.Duration(want-got)
			last, advancedAt = got, asked
		case since > stallTimeout:
			return asked, fmt.Errorf("stuck at %d of %d for %v", got, want, stallTimeout)
		default:
			left = since / 2
		}
		select {
		case <-time.After(min(max(left/2, shortestPause), longestPause)):
		case <-ctx.Done():
			return asked, ctx.Err()
		}
	}
}

// Until is [Await] for a condition.
func Until(ctx context.Context, holds func() (bool, error)) (time.Time, error) {
	return Await(ctx, 1, func() (int, error) {
		if yes, err := holds(); !yes || err != nil {
			return 0, err
		}
		return 1, nil
	})
}
