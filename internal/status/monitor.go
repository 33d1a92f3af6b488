package status

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/database"
)

const (
	checkInterval = 2 * time.Second
	checkTimeout  = 6 * time.Second
)

// A Check looks for problems.
type Check struct {
	// Code is reported if Find itself keeps failing: what cannot be checked is not well.
	Code Code
	Find func(context.Context) ([]Problem, error)
	// Grace is how long its problems must last before they count.
	Grace time.Duration
	// Local says that only this instance can see them, so it tells the others.
	Local bool
}

// A Monitor runs each check every few seconds, so that asking for the status
// costs nothing and works while the database does not.
type Monitor struct {
	board  board
	checks []Check

	mu    sync.Mutex
	found [][]Problem // by check
}

// NewMonitor returns a monitor, which finds no problem until it is run. Instance
// names this process to people, such as by host and port.
func NewMonitor(pool *pgxpool.Pool, instance string, checks ...Check) *Monitor {
	m := &Monitor{board: board{pool: pool, instance: instance}}
	m.checks = append(slices.Clone(checks), Check{Find: func(ctx context.Context) ([]Problem, error) {
		return m.board.exchange(ctx, m.problems(func(check Check) bool { return check.Local }))
	}})
	m.found = make([][]Problem, len(m.checks))
	return m
}

// Current is the status as of a few seconds ago. It never waits.
func (m *Monitor) Current() Status {
	problems := m.problems(func(Check) bool { return true })
	// Trouble with the database fails most checks, which adds nothing.
	if slices.ContainsFunc(problems, func(p Problem) bool { return p.Code == DatabaseReadOnly || p.Code == PurchasesFailing }) {
		problems = slices.DeleteFunc(problems, func(p Problem) bool { return p.unchecked })
	}
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Compare(slices.Index(Codes, a.Code), slices.Index(Codes, b.Code))
	})
	return Status{OK: len(problems) == 0, Problems: problems}
}

func (m *Monitor) problems(of func(Check) bool) []Problem {
	m.mu.Lock()
	defer m.mu.Unlock()
	problems := []Problem{}
	for i, check := range m.checks {
		if of(check) {
			problems = append(problems, m.found[i]...)
		}
	}
	return problems
}

// Run checks until ctx ends. Each check has its own loop, so a stuck one delays no other.
func (m *Monitor) Run(ctx context.Context) {
	ctx = database.WithShare(ctx, "status")
	var loops sync.WaitGroup
	defer loops.Wait()
	for i, check := range m.checks {
		loops.Go(func() {
			w := watch{Check: check}
			for ctx.Err() == nil {
				problems := w.next(ctx, time.Now())
				m.mu.Lock()
				m.found[i] = problems
				m.mu.Unlock()
				select {
				case <-time.After(checkInterval):
				case <-ctx.Done():
				}
			}
		})
	}
}

// A watch is a check and what it has found lately.
type watch struct {
	Check
	problems                    []Problem
	troubledSince, failingSince time.Time
}

func (w *watch) next(ctx context.Context, now time.Time) []Problem {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	found, err := w.Find(ctx)
	if err != nil {
		// Through a blip, the last answer stands.
		if w.failingSince = cmp.Or(w.failingSince, now); now.Sub(w.failingSince) >= Late {
			if w.problems = nil; w.Code != "" {
				w.problems = []Problem{Problemf(w.Code, "This cannot be checked: %v.", err)}
				w.problems[0].unchecked = true
			}
		}
		return w.problems
	}
	w.problems, w.failingSince = nil, time.Time{}
	if len(found) == 0 {
		w.troubledSince = time.Time{}
	} else if w.troubledSince = cmp.Or(w.troubledSince, now); now.Sub(w.troubledSince) >= w.Grace {
		w.problems = found
	}
	return w.problems
}
