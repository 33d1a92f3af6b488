package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

const (
	// Claims start near where the last one ended, to step over the index entries
	// of finished rows. The slack covers transactions that were still open.
	claimSlack = 100 * time.Millisecond
	// A sweep starts from the beginning, for later commits and expired leases.
	sweepInterval = time.Second
	// Passes that are not full start some way apart, so that the outbox is drained
	// in batches: the busier it is, the further.
	shortestPassInterval = 20 * time.Millisecond
	longestPassInterval  = 60 * time.Millisecond
	passIntervalPerEvent = 500 * time.Microsecond
	// How long the first stage waits for subscribers before it leaves a batch to the second.
	handoverWait = 100 * time.Millisecond
	// A stuck subscriber fails every pass, and is logged this often.
	refusalLogInterval = 10 * time.Second
)

// A stage takes events to one destination. With a [SplitPublisher] there are two:
// the application's own queues, and then subscribers.
type stage struct {
	pool   *pgxpool.Pool
	config DispatcherConfig
	vacuum *vacuum
	nudges chan struct{}

	send       sendFunc
	sending    sync.Mutex // held while send is in use
	longestRun int
	// queued is the value of that column in the rows that this stage claims.
	queued bool
	// subscribers is the second stage, if this is the first of two.
	subscribers *stage
	handovers   sync.WaitGroup

	claimFrom, lastSweep time.Time
	lastBatch            int
	// rowLimit keeps a claim from locking many more packs than make a batch. It is 0 without a backlog.
	rowLimit      int
	refusalLogged atomic.Int64 // in Unix nanoseconds
}

func (s *stage) run(ctx context.Context, pass func(context.Context) (more bool, err error)) {
	outage := outageWaits()
	for ctx.Err() == nil {
		started := time.Now()
		more, err := pass(ctx)
		if err != nil {
			if ctx.Err() == nil && !errors.Is(err, errNoProgress) {
				s.config.Logger.WarnContext(ctx, "cannot dispatch; events wait in the outbox", "code", codePublishFailed, "error", err)
			}
			pause(ctx, outage.NextBackOff(), nil)
			continue
		}
		outage.Reset()
		if !more {
			pause(ctx, s.config.PollInterval, s.nudges)
			interval := min(max(time.Duration(s.lastBatch)*passIntervalPerEvent, shortestPassInterval), longestPassInterval)
			pause(ctx, interval-time.Since(started), nil)
		}
	}
}

// errNoProgress slows the second stage down while subscribers take nothing.
var errNoProgress = errors.New("no event was published")

// pass claims, publishes and settles one batch, and reports whether more is due.
func (s *stage) pass(ctx context.Context) (more bool, err error) {
	// A batch that has begun is seen through at shutdown, so that its events do
	// not wait out their lease.
	ctx = context.WithoutCancel(ctx)
	claimed, err := s.claim(ctx)
	if err != nil {
		return false, fmt.Errorf("claim: %w", err)
	}
	s.lastBatch = len(claimed.events)
	full := claimed.full
	if len(claimed.events) == 0 {
		return full, nil
	}
	s.sending.Lock()
	results := s.publish(ctx, claimed)
	s.sending.Unlock()

	settled := s.newSettlement(claimed)
	if s.subscribers != nil {
		defer s.handOver(ctx, claimed, results, settled)()
	} else {
		s.recordAll(settled, claimed, results)
	}
	woke, err := s.settle(ctx, claimed, settled)
	if err == nil && s.queued && len(settled.published)+len(settled.faults) == 0 {
		err = errNoProgress
	}
	return full || woke, err
}

func (s *stage) claim(ctx context.Context) (claim, error) {
	from, rowLimit, started := s.claimFrom, cmp.Or(s.rowLimit, s.config.BatchSize), time.Now()
	if started.Sub(s.lastSweep) >= sweepInterval {
		from, s.lastSweep = time.Time{}, started
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.PublishTimeout)
	defer cancel()
	claimed, err := txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (claim, error) {
		return s.claimDue(ctx, tx, from, rowLimit)
	}, readCommitted)
	if claimed.started = started; claimed.rows > 0 {
		s.claimFrom = claimed.lastDue.Add(-claimSlack)
	}
	if s.rowLimit = 0; claimed.full {
		s.rowLimit = min(2*claimed.rows, s.config.BatchSize)
	}
	return claimed, err
}

func (s *stage) publish(ctx context.Context, claimed claim) []error {
	ctx, cancel := context.WithDeadline(ctx, claimed.started.Add(s.config.PublishTimeout))
	defer cancel()
	return s.send.publish(ctx, s.config.Source, claimed.events)
}

func (s *stage) recordAll(settled *settlement, claimed claim, results []error) {
	for i, err := range results {
		settled.record(&s.config, &claimed.events[i], claimed.started, err)
	}
}

// handOver takes the events that reached the queues on to subscribers. Usually
// those answer at once, and one settlement finishes the events. Otherwise the
// events are marked as queued, which frees their followers, and the second stage
// finishes them. Call the result after settling.
func (s *stage) handOver(ctx context.Context, claimed claim, results []error, settled *settlement) (afterwards func()) {
	second, direct := s.subscribers, claimed
	direct.packs = nil // unless this settlement finishes them, it unpacks them
	free := second.sending.TryLock()
	direct.events = make([]leasedEvent, 0, len(claimed.events))
	for i, err := range results {
		switch event := &claimed.events[i]; {
		case err != nil:
			settled.record(&s.config, event, claimed.started, err)
		case free && !claimed.behind[event.Aggregate]:
			event.attempts = 0 // each stage counts its own
			direct.events = append(direct.events, *event)
		default:
			settled.queue(event)
			settled.release(event, release{})
		}
	}
	afterwards = func() {
		if len(settled.queued) > 0 {
			signal(second.nudges)
		}
	}
	if !free {
		return afterwards
	}
	answers := make(chan []error, 1)
	go func() {
		results := second.publish(ctx, direct)
		second.sending.Unlock()
		answers <- results
	}()
	select {
	case results := <-answers:
		for i, err := range results {
			if err != nil {
				settled.queue(&direct.events[i])
			}
		}
		second.recordAll(settled, direct, results)
		return afterwards
	case <-time.After(handoverWait):
	}
	for i := range direct.events {
		settled.queue(&direct.events[i])
	}
	return func() { s.handovers.Go(func() { second.settleLate(ctx, direct, <-answers) }) }
}

func (s *stage) settleLate(ctx context.Context, claimed claim, results []error) {
	settled := s.newSettlement(claimed)
	s.recordAll(settled, claimed, results)
	if _, err := s.settle(ctx, claimed, settled); err != nil {
		s.config.Logger.WarnContext(ctx, "cannot dispatch; events wait in the outbox", "code", codePublishFailed, "error", err)
	}
	signal(s.nudges)
}

// settle keeps trying while the lease lasts.
func (s *stage) settle(ctx context.Context, claimed claim, settled *settlement) (woke bool, err error) {
	leaseCtx, cancel := context.WithDeadline(ctx, claimed.started.Add(s.config.Lease))
	defer cancel()
	woke, err = backoff.RetryWithData(func() (bool, error) {
		return txretry.Run(leaseCtx, s.pool, settled.write, readCommitted)
	}, backoff.WithContext(outageWaits(), leaseCtx))
	if err != nil {
		return false, fmt.Errorf("settle: %w", err)
	}
	s.vacuum.noteFinished(len(settled.published))
	s.report(ctx, settled.publications)
	return woke, nil
}

func (s *stage) report(ctx context.Context, publications []Publication) {
	log := s.config.Logger
	var doubt error
	for _, p := range publications {
		switch p.Status {
		case Dead:
			log.ErrorContext(ctx, "an event is dead and holds back its aggregate", "code", codeDeadLetter, "event", p.Event.ID, "error", p.Err)
		case Failed:
			log.WarnContext(ctx, "an event was rejected and will be tried again", "code", codePublishFailed, "event", p.Event.ID, "error", p.Err)
		case Pending:
			doubt = p.Err
		default:
		}
	}
	switch {
	case doubt == nil:
	case !errors.Is(doubt, ErrRefused):
		log.WarnContext(ctx, "the broker did not confirm some events; they will be sent again", "code", codePublishFailed, "error", doubt)
	case time.Since(time.Unix(0, s.refusalLogged.Load())) > refusalLogInterval:
		s.refusalLogged.Store(time.Now().UnixNano())
		log.WarnContext(ctx, "a subscriber does not take events; they wait in the outbox", "code", codeRefused, "error", doubt)
	}
	if s.config.Observe != nil && len(publications) > 0 {
		s.config.Observe(ctx, publications)
	}
}
