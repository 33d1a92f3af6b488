// Package batch runs jobs in groups, and keeps one job's trouble from the rest.
//
// There is no timer: a group is whatever arrived while the one before it ran.
// Jobs share a few lanes. When a group fails, its jobs move to isolated lanes,
// one for each key that may be the cause. Later jobs with that key follow them
// there, until the lane is empty.
package batch

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"time"
)

// ErrOverloaded means that a job had no effect: too many others were waiting,
// or its turn did not come in time.
var ErrOverloaded = errors.New("too many requests are waiting")

// Keys name what a job needs that could be stuck. The first also picks its shared lane.
type Keys [2]string

// A Cause is why a group failed.
type Cause int

const (
	// Outage fails the whole group, as a smaller one would fail too.
	Outage Cause = iota
	// Stale means that Run acted on a wrong guess, and knows better now. The group runs again at once.
	Stale
	// Busy is no job's fault, and the group waits for it to pass.
	Busy
	// Locked means that what a key names is held by somebody else. Its jobs wait for it.
	Locked
	// Faulty means that some job cannot succeed. It is found by halving, and fails alone.
	Faulty
)

// A Diagnosis is a cause and, for Locked and Faulty, which of the [Keys] to isolate jobs by.
type Diagnosis struct {
	Cause Cause
	Key   int
}

// Config describes a [Batcher]. All fields are required.
type Config[In, Out any] struct {
	// Run answers each job of a group, or returns why it could not answer the rest.
	Run      func(ctx context.Context, group []*Job[In, Out], isolated bool) error
	Keys     func(In) Keys
	Diagnose func(error) Diagnosis

	SharedLanes int
	// IsolatedAtOnce bounds the isolated groups that run at the same time.
	IsolatedAtOnce int
	MaxGroup       int
	// MaxWaiting bounds the jobs that are accepted and not yet answered.
	MaxWaiting int
	// MaxWait bounds the time until a job's last try begins, and RunTimeout each try.
	MaxWait, RunTimeout time.Duration
	// RetryPause is the rest between two tries of a group that waits.
	RetryPause time.Duration
}

// A Batcher groups the jobs that wait at the same moment.
type Batcher[In, Out any] struct {
	config        Config[In, Out]
	seed          maphash.Seed
	isolatedTurns chan struct{}

	mu       sync.Mutex
	shared   []lane[In, Out]
	isolated map[laneKey]*lane[In, Out]
	waiting  int
}

// A lane runs one group at a time, on a goroutine that lives while it has jobs.
type lane[In, Out any] struct {
	key     *laneKey // nil if shared
	jobs    []*Job[In, Out]
	running bool
}

type laneKey struct {
	index int
	value string
}

// New returns a batcher. It needs no closing.
func New[In, Out any](config Config[In, Out]) *Batcher[In, Out] {
	return &Batcher[In, Out]{
		config: config, seed: maphash.MakeSeed(),
		isolatedTurns: make(chan struct{}, config.IsolatedAtOnce),
		shared:        make([]lane[In, Out], config.SharedLanes),
		isolated:      map[laneKey]*lane[In, Out]{},
	}
}

// Do runs a job and returns its answer. If ctx ends first, the job may still run.
func (b *Batcher[In, Out]) Do(ctx context.Context, in In) (out Out, err error) {
	job := &Job[In, Out]{
		In: in, batcher: b, keys: b.config.Keys(in), caller: ctx,
		expires: time.Now().Add(b.config.MaxWait), done: make(chan struct{}),
	}
	if !b.accept(job) {
		return out, ErrOverloaded
	}
	select {
	case <-job.done:
		return job.out, job.err
	case <-ctx.Done():
		return out, ctx.Err()
	}
}

func (b *Batcher[In, Out]) accept(job *Job[In, Out]) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := &b.shared[maphash.String(b.seed, job.keys[0])%uint64(len(b.shared))]
	for index, value := range slices.Backward(job.keys[:]) {
		if isolated, found := b.isolated[laneKey{index, value}]; found {
			l = isolated
		}
	}
	// One stuck key may not use up the room that all jobs share.
	if b.waiting >= b.config.MaxWaiting || l.key != nil && len(l.jobs) >= b.config.MaxGroup {
		return false
	}
	b.waiting++
	b.enqueue(l, job)
	return true
}

// enqueue needs b.mu.
func (b *Batcher[In, Out]) enqueue(l *lane[In, Out], job *Job[In, Out]) {
	l.jobs = append(l.jobs, job)
	if !l.running {
		l.running = true
		go func() {
			for group := b.take(l); len(group) > 0; group = b.take(l) {
				b.finish(l, group)
			}
		}()
	}
}

// take returns the lane's next group, or retires the lane if there is none.
func (b *Batcher[In, Out]) take(l *lane[In, Out]) []*Job[In, Out] {
	b.mu.Lock()
	defer b.mu.Unlock()
	size := min(len(l.jobs), b.config.MaxGroup)
	group := slices.Clone(l.jobs[:size])
	l.jobs = slices.Delete(l.jobs, 0, size)
	if l.running = size > 0; !l.running && l.key != nil {
		delete(b.isolated, *l.key)
	}
	return group
}

// isolate moves each job to the lane of one of its keys. So do the jobs that
// queue behind them with the same key, or each group of those would fail in turn.
func (b *Batcher[In, Out]) isolate(from *lane[In, Out], group []*Job[In, Out], index int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, job := range group {
		key := laneKey{index, job.keys[index]}
		if b.isolated[key] == nil {
			b.isolated[key] = &lane[In, Out]{key: &key}
		}
		b.enqueue(b.isolated[key], job)
	}
	from.jobs = slices.DeleteFunc(from.jobs, func(job *Job[In, Out]) bool {
		to, found := b.isolated[laneKey{index, job.keys[index]}]
		if found {
			b.enqueue(to, job)
		}
		return found
	})
}
