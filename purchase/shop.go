package purchase

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/purchase/internal/batch"
	"github.com/purchased/purchased/txretry"
)

// ErrOverloaded means that a request changed nothing: too many others were
// waiting, or it could not have its turn or its locks in time.
var ErrOverloaded = batch.ErrOverloaded

const (
	// Past this size a group gains little, and holds its locks longer.
	maxGroup = 256
	// A request that has not had its turn by now is refused, not left to a client's timeout.
	maxWait = 5 * time.Second
	// Bounds a group's work, and then again its COMMIT.
	groupTimeout = 5 * time.Second
	retryPause   = 50 * time.Millisecond
	// Isolated groups must leave connections for the shared lanes.
	maxIsolatedAtOnce = 4

	// After a replay, keys are looked up first for this long: replays come together,
	// when clients time out, and each surprise costs a rollback.
	keyLookupWindow = 5 * time.Second
	// After a timeout at the gate, groups do not take turns for this long.
	skipTurnsWindow = 2 * time.Second
)

// The keys by which the batcher isolates a request.
const (
	byUser = iota
	byItems
)

// Config tunes a [Shop]. A zero field takes its default.
type Config struct {
	// Writers is how many groups commit at once. Fewer writers make larger and
	// cheaper groups, so the default is one for every four processors.
	Writers int
	// MaxWaiting bounds the requests accepted and not yet answered. Default 4,096.
	MaxWaiting int
	// Observe, if set, is told of each attempt at a group's transaction.
	Observe func(context.Context, []Request, txretry.Attempt)
}

// A Shop takes requests and answers questions about their results. Any number
// of shops may share a database.
type Shop struct {
	writes, reads *pgxpool.Pool
	observe       func(context.Context, []Request, txretry.Attempt)
	batcher       *batch.Batcher[keyedRequest, Outcome]

	terms                 termsCache
	lookUpKeys, skipTurns window
}

type job = batch.Job[keyedRequest, Outcome]

// NewShop returns a shop on a migrated database. Requests use only writes, so
// that slow readers cannot take their connections. The two may be one pool.
func NewShop(writes, reads *pgxpool.Pool, config Config) *Shop {
	s := &Shop{writes: writes, reads: reads, observe: config.Observe}
	lanes := cmp.Or(config.Writers, max(1, runtime.GOMAXPROCS(0)/4))
	s.batcher = batch.New(batch.Config[keyedRequest, Outcome]{
		Run: s.runGroup, Keys: isolationKeys, Diagnose: diagnose,
		SharedLanes: lanes, IsolatedAtOnce: min(max(1, int(writes.Config().MaxConns)-lanes), maxIsolatedAtOnce),
		MaxGroup: maxGroup, MaxWaiting: cmp.Or(config.MaxWaiting, 4096),
		MaxWait: maxWait, RunTimeout: groupTimeout, RetryPause: retryPause,
	})
	return s
}

// Submit returns the request's outcome, once that is committed. A malformed
// request gets a *problem.Error. After any other error the outcome is open, and
// the same request is safe to submit again.
func (s *Shop) Submit(ctx context.Context, request Request) (Outcome, error) {
	if err := request.check(); err != nil {
		return Outcome{}, err
	}
	return s.batcher.Do(ctx, request.keyed())
}

func isolationKeys(request keyedRequest) (keys batch.Keys) {
	var items strings.Builder
	for _, item := range request.Command.items() {
		items.WriteString(string(item) + "\n")
	}
	keys[byUser], keys[byItems] = string(request.User), items.String()
	return keys
}

// runGroup answers a group: from stored outcomes, or by one transaction.
//
// We insert keys without checking. A unique violation means a replay, and
// [diagnose] then has the group run again.
func (s *Shop) runGroup(ctx context.Context, group []*job, isolated bool) (err error) {
	locks := lockPlan{lockTimeout: sharedLockTimeout, skipTurns: s.skipTurns.isOpen()}
	if isolated {
		locks.lockTimeout = isolatedLockTimeout
	}
	// A replay needs no lock, so it is answered even while its user is stuck.
	lookedUp := isolated || s.lookUpKeys.isOpen()
	if lookedUp {
		if group, err = s.answerReplays(ctx, group); err != nil || len(group) == 0 {
			return err
		}
	}
	requests := make([]keyedRequest, len(group))
	for i, job := range group {
		requests[i] = job.In
	}
	cached := s.terms.of(requests)
	locks.takesStock = cached.hasLimitedStock()

	book, err := s.transact(ctx, requests, cached, locks)
	switch {
	case err == nil:
		s.terms.keep(book.terms)
		return s.answer(ctx, group, book, lookedUp)
	case IsUsedKey(err):
		s.lookUpKeys.open(keyLookupWindow)
	case errors.Is(err, errGateBusy):
		s.skipTurns.open(skipTurnsWindow)
	}
	return err
}

// answer gives out a committed book's outcomes. One that stored nothing, such as
// an unknown item, has not shown that its key is new, so that is looked up now.
func (s *Shop) answer(ctx context.Context, group []*job, book *book, keysLookedUp bool) error {
	var unsure []*job
	outcomes := map[*job]Outcome{}
	for i, job := range group {
		if _, stored := book.stored[job.In.keyHash]; stored || keysLookedUp {
			job.Answer(book.outcomes[i], nil)
		} else {
			unsure, outcomes[job] = append(unsure, job), book.outcomes[i]
		}
	}
	if len(unsure) == 0 {
		return nil
	}
	unsure, err := s.answerReplays(ctx, unsure)
	for _, job := range unsure {
		job.Answer(outcomes[job], nil)
	}
	return err
}

func (s *Shop) observer(group []keyedRequest) func(context.Context, txretry.Attempt) {
	if s.observe == nil {
		return nil
	}
	requests := make([]Request, len(group))
	for i := range group {
		requests[i] = group[i].Request
	}
	return func(ctx context.Context, attempt txretry.Attempt) { s.observe(ctx, requests, attempt) }
}

// A window is a flag that clears itself after a time.
type window struct{ closes atomic.Pointer[time.Time] }

func (w *window) open(length time.Duration) { w.closes.Store(new(time.Now().Add(length))) }

func (w *window) isOpen() bool {
	closes := w.closes.Load()
	return closes != nil && time.Now().Before(*closes)
}
