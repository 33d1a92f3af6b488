package batch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A job is "user item", and its answer is that in capitals. Time is synctest's.
type rig struct {
	*Batcher[string, string]
	mu      sync.Mutex
	groups  [][]string
	results map[string]error
	callers sync.WaitGroup
}

type diagnosed struct{ Diagnosis }

func (diagnosed) Error() string { return "diagnosed" }

const runTime = 10 * time.Millisecond

// newRig's fault says why a group fails, or returns nil.
func newRig(fault func(job string) error) *rig {
	r := &rig{results: map[string]error{}}
	r.Batcher = New(Config[string, string]{
		Run: func(_ context.Context, group []*Job[string, string], _ bool) error {
			var jobs []string
			for _, job := range group {
				jobs = append(jobs, job.In)
			}
			r.mu.Lock()
			r.groups = append(r.groups, jobs)
			r.mu.Unlock()
			time.Sleep(runTime)
			for _, job := range jobs {
				if err := fault(job); err != nil {
					return err
				}
			}
			for _, job := range group {
				job.Answer(strings.ToUpper(job.In), nil)
			}
			return nil
		},
		Keys: func(job string) Keys { return Keys(strings.Fields(job)) },
		Diagnose: func(err error) Diagnosis {
			if found, ok := errors.AsType[diagnosed](err); ok {
				return found.Diagnosis
			}
			return Diagnosis{Cause: Faulty}
		},
		SharedLanes: 1, IsolatedAtOnce: 2, MaxGroup: 4, MaxWaiting: 10,
		MaxWait: time.Second, RunTimeout: time.Second, RetryPause: runTime,
	})
	return r
}

// send starts jobs in order, within one instant.
func (r *rig) send(ctx context.Context, jobs ...string) {
	for _, job := range jobs {
		r.callers.Go(func() {
			answer, err := r.Do(ctx, job)
			if err == nil && answer != strings.ToUpper(job) {
				err = errors.New("another job's answer: " + answer)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.results[job] = err
		})
		synctest.Wait()
	}
}

// failures waits for every job, and checks that nothing is left behind.
func (r *rig) failures(t *testing.T) map[string]error {
	r.callers.Wait()
	time.Sleep(time.Minute)
	synctest.Wait()
	assert.Zero(t, r.waiting)
	assert.Empty(t, r.isolated)
	failed := map[string]error{}
	for job, err := range r.results {
		if err != nil {
			failed[job] = err
		}
	}
	return failed
}

func failing(job string, err error) func(string) error {
	return func(other string) error {
		if strings.Contains(other, job) {
			return err
		}
		return nil
	}
}

func TestAGroupIsWhatArrivedMeanwhileUpToTheBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(func(string) error { return nil })
		r.send(t.Context(), "a 1", "b 1", "c 1", "d 1", "e 1", "f 1", "g 1", "h 1", "i 1", "j 1", "k 1")
		assert.Equal(t, map[string]error{"k 1": ErrOverloaded}, r.failures(t))
		assert.Equal(t, [][]string{{"a 1"}, {"b 1", "c 1", "d 1", "e 1"}, {"f 1", "g 1", "h 1", "i 1"}, {"j 1"}}, r.groups)
	})
}

func TestAFaultyJobFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken := errors.New("broken")
		r := newRig(func(job string) error {
			if job == "b 3" {
				panic("boom")
			}
			return failing("b 2", broken)(job)
		})
		r.send(t.Context(), "a 0", "b 1", "b 2", "c 1", "b 3", "b 4")
		failed := r.failures(t)
		require.Len(t, failed, 2)
		assert.Equal(t, broken, failed["b 2"])
		assert.ErrorContains(t, failed["b 3"], "panic: boom")
	})
}

func TestAnOutageFailsItsGroupAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outage := diagnosed{Diagnosis{Cause: Outage}}
		r := newRig(failing("b", outage))
		r.send(t.Context(), "a 1", "b 1", "c 1")
		assert.Equal(t, map[string]error{"b 1": outage, "c 1": outage}, r.failures(t))
		assert.Len(t, r.groups, 2)
	})
}

func TestJobsOfALockedKeyWaitApartUntilTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(failing("stuck", diagnosed{Diagnosis{Locked, 1}}))
		r.send(t.Context(), "a free", "b stuck", "c free", "d free", "e free", "f stuck")
		time.Sleep(10 * runTime)
		r.send(t.Context(), "g free", "h stuck", "i free")
		assert.Equal(t, map[string]error{"b stuck": ErrOverloaded, "f stuck": ErrOverloaded, "h stuck": ErrOverloaded}, r.failures(t))
		mixed := slices.DeleteFunc(r.groups, func(group []string) bool {
			all := strings.Join(group, " ")
			return !strings.Contains(all, "free") || !strings.Contains(all, "stuck")
		})
		assert.Len(t, mixed, 1, "only the first group finds out")
	})
}

func TestAGroupRunsAgainWhileBusyOrStale(t *testing.T) {
	for _, cause := range []Cause{Busy, Stale} {
		synctest.Test(t, func(t *testing.T) {
			ends := time.Now().Add(5 * runTime)
			r := newRig(func(job string) error {
				if job != "a 1" && time.Now().Before(ends) {
					return diagnosed{Diagnosis{Cause: cause}}
				}
				return nil
			})
			r.send(t.Context(), "a 1", "b 1", "c 1")
			assert.Empty(t, r.failures(t))
			assert.Greater(t, len(r.groups), 2)
			assert.Equal(t, []string{"b 1", "c 1"}, r.groups[len(r.groups)-1])
		})
	}
}

func TestAJobWhoseCallerHasGoneIsNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(func(string) error { return nil })
		leaving, leave := context.WithCancel(t.Context())
		r.send(leaving, "a 1", "b 1")
		r.send(t.Context(), "c 1")
		leave()
		assert.Equal(t, map[string]error{"a 1": context.Canceled, "b 1": context.Canceled}, r.failures(t))
		assert.Equal(t, [][]string{{"a 1"}, {"c 1"}}, r.groups)
	})
}
