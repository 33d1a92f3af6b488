package notifier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/outbox"
)

const (
	// Mail providers limit connections; four keep one slow recipient from holding up the rest.
	smtpConnections   = 4
	emailPollInterval = time.Second
	emailQueryTimeout = 10 * time.Second
	// Generous, because giving up after the final dot risks a duplicate.
	sendTimeout = 2 * time.Minute
	// Leaves time to record the result before another sender may take the receipt.
	emailLease = sendTimeout + time.Minute
	// How long a send that has begun may hold up a shutdown.
	sendGrace = 5 * time.Second

	// The waits double, and add up to about eight hours: past any greylisting.
	maxEmailAttempts = 18
	firstEmailWait   = 5 * time.Second
	longestEmailWait = time.Hour
)

// EmailOutcome is how a try at sending a receipt ended.
type EmailOutcome string

// The outcomes of a try.
const (
	EmailSent      EmailOutcome = "sent"
	EmailWithdrawn EmailOutcome = "withdrawn" // the user no longer has an address
	EmailPostponed EmailOutcome = "postponed" // the server or the settings are at fault; no attempt is spent
	EmailDeferred  EmailOutcome = "deferred"  // an attempt is spent, and another follows
	EmailFailed    EmailOutcome = "failed"    // parked as a dead letter
)

// An EmailTry reports one try at sending a receipt.
type EmailTry struct {
	Event   outbox.Event
	Started time.Time
	Outcome EmailOutcome
	Err     error
}

// An EmailSender sends what [QueueEmails] queued. Any number may share a database.
type EmailSender struct {
	Pool   *pgxpool.Pool
	Server *SMTPServer
	Logger *slog.Logger
	// Observe is told of each try, for metrics and spans.
	Observe func(context.Context, EmailTry)
}

// Run sends until ctx ends. It waits out outages of the mail server and the database.
func (s *EmailSender) Run(ctx context.Context) {
	// A send that is cut off may have arrived, so it gets a moment to finish.
	sendCtx, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	context.AfterFunc(ctx, func() { time.AfterFunc(sendGrace, cutOff) })

	var connections sync.WaitGroup
	for range smtpConnections {
		connections.Go(func() { s.work(ctx, sendCtx) })
	}
	connections.Wait()
}

func (s *EmailSender) work(ctx, sendCtx context.Context) {
	session := &smtpSession{server: s.Server}
	defer session.quit()
	outage := emailOutageWaits()
	for ctx.Err() == nil {
		wait := emailPollInterval
		found, err := s.sendNext(sendCtx, session)
		if err != nil {
			s.Logger.WarnContext(ctx, "cannot send e-mail; receipts wait", "code", "EMAIL_POSTPONED", "error", err)
			wait = outage.NextBackOff()
		} else if found {
			outage.Reset()
			continue
		}
		session.quit()
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

func emailOutageWaits() backoff.BackOff {
	return backoff.NewExponentialBackOff(backoff.WithMaxInterval(15*time.Second), backoff.WithMaxElapsedTime(0))
}

// sendNext leases, sends and records one receipt. Its error is an outage.
func (s *EmailSender) sendNext(ctx context.Context, session *smtpSession) (found bool, err error) {
	// Both clocks start before the lease does.
	leaseCtx, endLease := context.WithTimeout(context.WithoutCancel(ctx), emailLease)
	defer endLease()
	sendCtx, endSend := context.WithTimeout(ctx, sendTimeout)
	defer endSend()

	queryCtx, endQuery := context.WithTimeout(sendCtx, emailQueryTimeout)
	defer endQuery()
	email, err := leaseEmail(queryCtx, s.Pool)
	if email == nil {
		return false, err
	}
	try := email.try(sendCtx, session)
	// A send that goes unrecorded is sent again, so this outlasts a short outage.
	err = backoff.Retry(func() error {
		queryCtx, endQuery := context.WithTimeout(leaseCtx, emailQueryTimeout)
		defer endQuery()
		err := email.record(queryCtx, s.Pool, try)
		if err != nil && ctx.Err() != nil {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(emailOutageWaits(), leaseCtx))
	s.Observe(ctx, try)
	switch {
	case err != nil:
		return true, fmt.Errorf("record that the receipt of event %s was %s: %w", email.event.ID, try.Outcome, err)
	case try.Outcome == EmailPostponed:
		return true, try.Err
	case try.Outcome == EmailDeferred:
		s.Logger.WarnContext(ctx, "an e-mail will be tried again", "code", "EMAIL_DEFERRED", "event", email.event.ID, "error", try.Err)
	case try.Outcome == EmailFailed:
		s.Logger.ErrorContext(ctx, "an e-mail was parked", "code", "OUTBOX_DEAD_LETTER", "event", email.event.ID, "error", try.Err)
	}
	return true, nil
}

func (e *leasedEmail) try(ctx context.Context, session *smtpSession) EmailTry {
	try := EmailTry{Event: e.event, Started: time.Now(), Outcome: EmailWithdrawn}
	if e.to == "" {
		return try
	}
	if try.Outcome, try.Err = session.send(ctx, e.to, e.event); try.Err != nil {
		try.Err = errors.New(printable(try.Err.Error()))
	}
	if try.Outcome == EmailDeferred && e.attempts+1 >= maxEmailAttempts {
		try.Outcome, try.Err = EmailFailed, fmt.Errorf("gave up after %d attempts: %w", maxEmailAttempts, try.Err)
	}
	return try
}
