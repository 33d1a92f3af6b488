package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/purchased/purchased/txretry"
)

const (
	jobPollInterval = time.Second
	// A lease outlasts the call by this much, which leaves time to record the result.
	recordTime = time.Minute
	// How long a call that has begun may hold up a shutdown.
	shutdownGrace = 5 * time.Second
	// The longest pause while the receiver is away.
	longestOutageWait = 15 * time.Second
)

// What a sender's Send can say, besides nil for success. Wrap them to give the
// cause. Any other error spends an attempt, and the event is tried again.
var (
	// ErrTryLater says that the receiver is away for every event. It spends no
	// attempt, and the sender slows down.
	ErrTryLater = errors.New("try later")
	// ErrGiveUp says that the event can never succeed. It becomes a dead letter at once.
	ErrGiveUp = errors.New("given up")
	// ErrUnwanted says that there is nothing to send for the event.
	ErrUnwanted = errors.New("nothing to send")
)

// A Job is one event for a [Sender] to act on.
type Job struct {
	Event
	// Key is the same in every call for this event and sender. Pass it to a
	// receiver that takes an idempotency key.
	Key string
	// Attempt counts from 1.
	Attempt int
}

// Outcome is how a call of a sender's Send ended.
type Outcome string

// The outcomes.
const (
	Sent      Outcome = "sent"
	Withdrawn Outcome = "withdrawn" // ErrUnwanted
	Postponed Outcome = "postponed" // ErrTryLater
	Deferred  Outcome = "deferred"  // an attempt is spent, and another follows
	GivenUp   Outcome = "failed"    // parked as a dead letter
)

// A Try reports one call of a sender's Send.
type Try struct {
	Event   Event
	Started time.Time
	Outcome Outcome
	Err     error
}

// A Sender makes an effect outside the database, such as a mail or a webhook.
// It stores each event that it consumes as a job, and calls Send for each job
// alone, outside any transaction. Any number of one name may share a database.
//
// Send is repeated for an event only if it failed, or if the process died before
// it could record the success. Events are not sent in order.
type Sender struct {
	// Consumer receives the events, and needs a Name, a Pool and a Source. Leave its Handle unset.
	Consumer
	// Send makes the effect of one event, and must return when ctx ends.
	Send func(ctx context.Context, job Job) error
	// Wanted, if set, returns those of the events that need a job. Like a [Handler], it must touch only tx.
	Wanted func(ctx context.Context, tx *txretry.Tx, events []Event) ([]Event, error)
	// Concurrency is the most calls at once. Default 4.
	Concurrency int
	// SendTimeout bounds one call. Default 30 s.
	SendTimeout time.Duration
	// MaxAttempts is how many failures make a dead letter. Default 18.
	MaxAttempts int
	// FirstBackoff and MaxBackoff bound the wait after a failure, which doubles each
	// time. The defaults, 5 s and 1 hour, keep trying for about eight hours.
	FirstBackoff, MaxBackoff time.Duration
	// ObserveTry, if set, is told of each call, for metrics and spans.
	ObserveTry func(context.Context, Try)

	prepare  sync.Once
	accepted chan struct{}
}

func (s *Sender) init() {
	s.prepare.Do(func() {
		s.Concurrency, s.MaxAttempts = cmp.Or(s.Concurrency, 4), cmp.Or(s.MaxAttempts, 18)
		s.SendTimeout = cmp.Or(s.SendTimeout, 30*time.Second)
		s.FirstBackoff, s.MaxBackoff = cmp.Or(s.FirstBackoff, 5*time.Second), cmp.Or(s.MaxBackoff, time.Hour)
		s.Handle, s.accepted = s.accept, make(chan struct{}, 1)
		observe := s.Observe
		s.Observe = func(ctx context.Context, batch Batch) {
			signal(s.accepted)
			if observe != nil {
				observe(ctx, batch)
			}
		}
	})
}

// Apply is [Consumer.Apply]: it makes jobs of events that did not come from the Source.
func (s *Sender) Apply(ctx context.Context, events []Event) (applied int, err error) {
	s.init()
	return s.Consumer.Apply(ctx, events)
}

// Run consumes and sends until ctx ends. It waits out outages of the receiver,
// the broker and the database.
func (s *Sender) Run(ctx context.Context) {
	s.init()
	// A call that is cut off may have had its effect, so it gets a moment to finish.
	sendCtx, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cutOff) })

	var workers sync.WaitGroup
	defer workers.Wait()
	for range s.Concurrency {
		workers.Go(func() { s.work(ctx, sendCtx) })
	}
	s.Consumer.Run(ctx)
}

func (s *Sender) work(ctx, sendCtx context.Context) {
	outage := backoff.NewExponentialBackOff(backoff.WithMaxInterval(longestOutageWait), backoff.WithMaxElapsedTime(0))
	for ctx.Err() == nil {
		switch found, err := s.sendNext(sendCtx); {
		case err != nil:
			s.log().WarnContext(ctx, "cannot send; events wait", "code", codeSendFailed, "error", err)
			pause(ctx, outage.NextBackOff(), nil)
		case found:
			outage.Reset()
		default:
			// Under load every batch signals, and most have no job.
			pause(ctx, jobPollInterval/10, nil)
			pause(ctx, jobPollInterval, s.accepted)
		}
	}
}

// sendNext leases, sends and records one job. Its error is an outage.
func (s *Sender) sendNext(ctx context.Context) (found bool, err error) {
	// Both clocks start before the lease does.
	leaseCtx, endLease := context.WithTimeout(context.WithoutCancel(ctx), s.SendTimeout+recordTime)
	defer endLease()
	sendCtx, endSend := context.WithTimeout(ctx, s.SendTimeout)
	defer endSend()

	job, err := s.lease(ctx)
	if job == nil {
		return false, err
	}
	try := s.try(sendCtx, job.Job)
	// A success that goes unrecorded is repeated, so this outlasts a short outage.
	err = backoff.Retry(func() error {
		err := s.record(leaseCtx, job, try)
		if err != nil && ctx.Err() != nil {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(outageWaits(), leaseCtx))
	if s.ObserveTry != nil {
		s.ObserveTry(ctx, try)
	}
	switch {
	case err != nil:
		return true, fmt.Errorf("record that event %s was %s: %w", job.ID, try.Outcome, err)
	case try.Outcome == Postponed:
		return true, try.Err
	case try.Outcome == Deferred:
		s.log().WarnContext(ctx, "an event will be sent again", "code", codeSendFailed, "event", job.ID, "error", try.Err)
	case try.Outcome == GivenUp:
		s.log().ErrorContext(ctx, "a message was parked", "code", codeDeadLetter, "event", job.ID, "error", try.Err)
	}
	return true, nil
}

func (s *Sender) try(ctx context.Context, job Job) Try {
	try := Try{Event: job.Event, Started: time.Now()}
	func() {
		defer recoverInto(&try.Err)
		try.Err = s.Send(ctx, job)
	}()
	switch {
	case try.Err == nil:
		try.Outcome = Sent
	case errors.Is(try.Err, ErrUnwanted):
		try.Outcome, try.Err = Withdrawn, nil
	case errors.Is(try.Err, ErrTryLater):
		try.Outcome = Postponed
	case errors.Is(try.Err, ErrGiveUp):
		try.Outcome = GivenUp
	case job.Attempt >= s.MaxAttempts:
		try.Outcome, try.Err = GivenUp, fmt.Errorf("gave up after %d attempts: %w", job.Attempt, try.Err)
	default:
		try.Outcome = Deferred
	}
	return try
}
