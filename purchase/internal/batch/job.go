package batch

import (
	"context"
	"time"
)

// A Job is one caller's input, waiting for its answer.
type Job[In, Out any] struct {
	In In

	batcher  *Batcher[In, Out]
	keys     Keys
	caller   context.Context
	expires  time.Time
	done     chan struct{}
	answered bool
	out      Out
	err      error
}

// Answer ends the job. Call it at most once.
func (j *Job[In, Out]) Answer(out Out, err error) {
	j.batcher.mu.Lock()
	j.batcher.waiting--
	j.batcher.mu.Unlock()
	j.out, j.err, j.answered = out, err, true
	close(j.done)
}

func (j *Job[In, Out]) fail(err error) {
	var none Out
	j.Answer(none, err)
}
