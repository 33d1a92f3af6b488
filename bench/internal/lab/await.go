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
// began. It pauses for a part of the time that seems to be left, so that polling
// takes little from what is measured and still sees the end promptly.
func Await(ctx context.Context, want int, count func() (int, error)) (time.Time, error) {
	began := time.Now()
	first, err := count()
	asked, advanced, got := began, began, first
	for err == nil && got < want {
		waited := time.Since(began)
		pause := min(waited/8, longestPause)
		if got > first {
			pause = min(pause, waited/time.Duration(got-first)*time.Duration(want-got)/2)
		}
		select {
		case <-time.After(max(pause, shortestPause)):
		case <-ctx.Done():
			return asked, ctx.Err()
		}
		last := got
		asked = time.Now()
		if got, err = count(); got > last {
			advanced = asked
		} else if err == nil && asked.Sub(advanced) > stallTimeout {
			err = fmt.Errorf("stuck at %d of %d for %v", got, want, stallTimeout)
		}
	}
	return asked, err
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
