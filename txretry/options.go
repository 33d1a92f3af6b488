package txretry

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// With the waits below, ten attempts give up after about a third of a second.
	defaultMaxAttempts = 10
	// The winner of a conflict has already committed, so the first wait is short.
	defaultFirstWait   = time.Millisecond
	defaultLongestWait = 100 * time.Millisecond
	// Long enough for a slow disk or standby, short enough for a shutdown.
	defaultCommitTimeout = 10 * time.Second
)

type settings struct {
	isolation     pgx.TxIsoLevel
	maxAttempts   int
	firstWait     time.Duration
	longestWait   time.Duration
	commitTimeout time.Duration
	observers     []func(context.Context, Attempt)
}

func newSettings(options []Option) settings {
	s := settings{
		isolation:     pgx.Serializable,
		maxAttempts:   defaultMaxAttempts,
		firstWait:     defaultFirstWait,
		longestWait:   defaultLongestWait,
		commitTimeout: defaultCommitTimeout,
	}
	for _, option := range options {
		option(&s)
	}
	return s
}

func (s *settings) validate() error {
	switch {
	case s.maxAttempts < 1:
		return fmt.Errorf("txretry: WithMaxAttempts(%d): need at least 1", s.maxAttempts)
	case s.firstWait < 0 || s.longestWait < s.firstWait:
		return fmt.Errorf("txretry: WithBackoff(%v, %v): need 0 <= first <= longest", s.firstWait, s.longestWait)
	case s.commitTimeout <= 0:
		return fmt.Errorf("txretry: WithCommitTimeout(%v): need more than 0", s.commitTimeout)
	case !slices.Contains(isolationLevels, s.isolation):
		return fmt.Errorf("txretry: WithIsolation(%q): need one of %q", s.isolation, isolationLevels)
	default:
		return nil
	}
}

var isolationLevels = []pgx.TxIsoLevel{pgx.Serializable, pgx.RepeatableRead, pgx.ReadCommitted, pgx.ReadUncommitted}

// An Option changes how one call of [Run] behaves.
type Option func(*settings)

// WithMaxAttempts limits the attempts, the first included. The default is 10.
func WithMaxAttempts(attempts int) Option {
	return func(s *settings) { s.maxAttempts = attempts }
}

// WithBackoff sets the first and the longest wait between attempts. Waits
// double, and each is jittered by half. The defaults are 1 ms and 100 ms.
func WithBackoff(first, longest time.Duration) Option {
	return func(s *settings) { s.firstWait, s.longestWait = first, longest }
}

// WithCommitTimeout bounds the wait for the answer to COMMIT, and for the
// queued statements sent with it, which the caller's context does not interrupt.
// The default is 10 s.
func WithCommitTimeout(timeout time.Duration) Option {
	return func(s *settings) { s.commitTimeout = timeout }
}

// WithIsolation runs at another level than SERIALIZABLE, for writes that
// commute. PostgreSQL leaves such a transaction out of its conflict detection.
func WithIsolation(level pgx.TxIsoLevel) Option {
	return func(s *settings) { s.isolation = level }
}

// WithObserver calls observe after each attempt, for metrics and spans. A crash
// can skip the call, so it is no place for an effect. A nil observe is ignored.
func WithObserver(observe func(context.Context, Attempt)) Option {
	return func(s *settings) {
		if observe != nil {
			s.observers = append(s.observers, observe)
		}
	}
}

// An Attempt describes one finished run of the closure.
type Attempt struct {
	Number  int // from 1
	Started time.Time
	Outcome Outcome
	Err     error
}

// Outcome is how an attempt ended.
type Outcome string

// The outcomes of an attempt. Only Retried is followed by another.
const (
	Committed Outcome = "committed"
	Retried   Outcome = "retried"
	Exhausted Outcome = "exhausted"
	Unknown   Outcome = "unknown"
	Failed    Outcome = "failed"
)
