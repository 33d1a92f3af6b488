package purchase

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/purchased/purchased/txretry"
)

const (
	// Past this size a group gains little, and holds its locks longer.
	maxGroup = 256
	// A request that has not had its turn by now is refused, not left to a client's timeout.
	maxWait = 5 * time.Second
	// Bounds a group's work, and then again its COMMIT.
	groupTimeout = 5 * time.Second

	// How long one locked row may hold up a whole shared lane.
	sharedPatience = 50 * time.Millisecond
	// A user set aside tries briefly and then rests, holding no connection or gate.
	asidePatience = 10 * time.Millisecond
	asideRest     = 100 * time.Millisecond
	// Users set aside must leave connections for the rest.
	maxAsideAtOnce = 4
)

// A ticket is a request in a lane.
type ticket struct {
	request  keyedRequest
	gone     <-chan struct{} // closed if the caller gave up
	expires  time.Time
	answered chan struct{}
	outcome  Outcome
	err      error
}

// A lane runs one group at a time. There is no timer: a group is whatever
// arrived while the one before it ran.
//
// Users share a few lanes. When a group fails, each of its users gets a lane of
// their own until it empties, so that the one at fault fails alone.
type lane struct {
	owner   UserID // empty if shared
	tickets []*ticket
	busy    bool
}

func (s *Shop) enqueue(t *ticket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, isAside := s.aside[t.request.User]
	if s.waiting >= s.config.MaxWaiting || isAside && len(l.tickets) >= maxGroup {
		return false
	}
	if !isAside {
		l = &s.shared[maphash.Comparable(s.seed, t.request.User)%uint64(len(s.shared))]
	}
	s.waiting++
	s.join(l, t)
	return true
}

// join needs s.mu.
func (s *Shop) join(l *lane, t *ticket) {
	l.tickets = append(l.tickets, t)
	if !l.busy {
		l.busy = true
		go s.drain(l)
	}
}

func (s *Shop) drain(l *lane) {
	for group := s.take(l); len(group) > 0; group = s.take(l) {
		if l.owner == "" {
			s.runShared(group)
		} else {
			s.runAside(group)
		}
	}
}

// take returns the lane's next group, or retires the lane if there is none.
func (s *Shop) take(l *lane) []*ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := min(len(l.tickets), maxGroup)
	group := slices.Clone(l.tickets[:size])
	l.tickets = slices.Delete(l.tickets, 0, size)
	if size == 0 {
		l.busy = false
		delete(s.aside, l.owner)
	}
	return group
}

func (s *Shop) runShared(group []*ticket) {
	group, err := s.run(group, sharedPatience)
	if err == nil {
		return
	}
	if !mayBeOneRequestsFault(err) {
		s.answer(group, nil, err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range group {
		user := t.request.User
		if s.aside[user] == nil {
			s.aside[user] = &lane{owner: user}
		}
		s.join(s.aside[user], t)
	}
}

func (s *Shop) runAside(group []*ticket) {
	for {
		s.asideTurns <- struct{}{}
		unanswered, err := s.run(group, asidePatience)
		<-s.asideTurns
		group = unanswered
		switch {
		case err == nil:
		case isLockTimeout(err):
			time.Sleep(asideRest)
			continue // until the tickets expire
		case len(group) > 1 && mayBeOneRequestsFault(err):
			s.runAside(group[:len(group)/2])
			s.runAside(group[len(group)/2:])
		default:
			s.answer(group, nil, err)
		}
		return
	}
}

// run answers the group, or returns the tickets that it could not answer and why.
func (s *Shop) run(group []*ticket, patience time.Duration) ([]*ticket, error) {
	now := time.Now()
	live := make([]*ticket, 0, len(group))
	requests := make([]keyedRequest, 0, len(group))
	for _, t := range group {
		if t.abandoned() || now.After(t.expires) {
			s.answer([]*ticket{t}, nil, ErrOverloaded)
		} else {
			live, requests = append(live, t), append(requests, t.request)
		}
	}
	if len(live) == 0 {
		return nil, nil
	}
	// No caller's context: one client hanging up must not cancel the others.
	ctx, cancel := context.WithTimeout(context.Background(), groupTimeout)
	defer cancel()
	outcomes, err := s.resolve(ctx, requests, patience)
	if err != nil {
		return live, err
	}
	s.answer(live, outcomes, nil)
	return nil, nil
}

func (s *Shop) answer(tickets []*ticket, outcomes []Outcome, err error) {
	s.mu.Lock()
	s.waiting -= len(tickets)
	s.mu.Unlock()
	for i, t := range tickets {
		if t.err = err; err == nil {
			t.outcome = outcomes[i]
		}
		close(t.answered)
	}
}

func (t *ticket) abandoned() bool {
	select {
	case <-t.gone:
		return true
	default:
		return false
	}
}

// mayBeOneRequestsFault excludes outages, which smaller groups would meet too.
func mayBeOneRequestsFault(err error) bool {
	return !txretry.Transient(err) || isLockTimeout(err) || errors.Is(err, txretry.ErrRetriesExhausted)
}

func isLockTimeout(err error) bool {
	var pgErr *pgconn.PgError
	return errors.As(err, &pgErr) && pgErr.Code == "55P03"
}
