package batch

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"
)

// finish returns when every job of the group is answered, or is in another lane.
func (b *Batcher[In, Out]) finish(l *lane[In, Out], group []*Job[In, Out]) {
	for {
		err := b.try(group, l.key != nil)
		if group = unanswered(group); len(group) == 0 {
			return
		}
		found := b.config.Diagnose(err)
		switch hasCulprit := found.Cause == Locked || found.Cause == Faulty; {
		case hasCulprit && (l.key == nil || l.key.index != found.Key):
			b.isolate(l, group, found.Key)
		case found.Cause == Stale:
			continue
		case found.Cause == Busy || found.Cause == Locked:
			time.Sleep(b.config.RetryPause)
			continue // until the jobs expire
		case found.Cause == Faulty && len(group) > 1:
			b.finish(l, group[:len(group)/2])
			b.finish(l, group[len(group)/2:])
		default:
			for _, job := range group {
				job.fail(err)
			}
		}
		return
	}
}

// try runs those jobs of the group that are still wanted.
func (b *Batcher[In, Out]) try(group []*Job[In, Out], isolated bool) (err error) {
	if isolated {
		b.isolatedTurns <- struct{}{}
		defer func() { <-b.isolatedTurns }()
	}
	now := time.Now()
	for _, job := range group {
		if job.caller.Err() != nil || now.After(job.expires) {
			job.fail(ErrOverloaded)
		}
	}
	if group = unanswered(group); len(group) == 0 {
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	// No caller's context: one that hangs up must not cancel the others.
	ctx, cancel := context.WithTimeout(context.Background(), b.config.RunTimeout)
	defer cancel()
	return b.config.Run(ctx, group, isolated)
}

func unanswered[In, Out any](group []*Job[In, Out]) []*Job[In, Out] {
	return slices.DeleteFunc(slices.Clone(group), func(job *Job[In, Out]) bool { return job.answered })
}
