package purchase

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"runtime/debug"
	"slices"
	"time"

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
	next    forecast // used only by the goroutine that drains the lane
}

// enqueue returns the ticket's lane if that was idle: the caller must then lead it.
func (s *Shop) enqueue(t *ticket) (idle *lane, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, isAside := s.aside[t.request.User]
	if s.waiting >= s.config.MaxWaiting || isAside && len(l.tickets) >= maxGroup {
		return nil, ErrOverloaded
	}
	if !isAside {
		l = &s.shared[maphash.Comparable(s.seed, t.request.User)%uint64(len(s.shared))]
	}
	s.waiting++
	if l.tickets = append(l.tickets, t); l.busy {
		return nil, nil
	}
	l.busy = true
	return l, nil
}

// lead runs one group on the caller's goroutine, which spares a lone request two
// hand-overs, and leaves any that follow to another.
func (s *Shop) lead(l *lane) {
	s.runShared(&l.next, s.take(l))
	if group := s.take(l); len(group) > 0 {
		go s.drain(l, group)
	}
}

func (s *Shop) drain(l *lane, group []*ticket) {
	for ; len(group) > 0; group = s.take(l) {
		if l.owner == "" {
			s.runShared(&l.next, group)
		} else {
			s.runAside(&l.next, group)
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

func (s *Shop) runShared(next *forecast, group []*ticket) {
	group, err := s.run(group, next, manner{patience: sharedPatience})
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
		l := s.aside[t.request.User]
		if l == nil {
			l = &lane{owner: t.request.User, busy: true}
			s.aside[l.owner] = l
			go func() { s.drain(l, s.take(l)) }()
		}
		l.tickets = append(l.tickets, t)
	}
}

func (s *Shop) runAside(next *forecast, group []*ticket) {
	for {
		s.asideTurns <- struct{}{}
		unanswered, err := s.run(group, next, manner{patience: asidePatience, keysChecked: true, allHoldings: true})
		<-s.asideTurns
		group = unanswered
		switch {
		case err == nil:
		case IsLockTimeout(err):
			time.Sleep(asideRest)
			continue // until the tickets expire
		case len(group) > 1 && mayBeOneRequestsFault(err):
			s.runAside(next, group[:len(group)/2])
			s.runAside(next, group[len(group)/2:])
		default:
			s.answer(group, nil, err)
		}
		return
	}
}

// run answers the group, or returns the tickets that it could not answer and why.
func (s *Shop) run(group []*ticket, next *forecast, how manner) (unanswered []*ticket, err error) {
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
	defer func() {
		// The leader's own recovery would leave the rest of its group waiting for ever.
		if cause := recover(); cause != nil {
			unanswered, err = live, fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	// No caller's context: one client hanging up must not cancel the others.
	ctx, cancel := context.WithTimeout(context.Background(), groupTimeout)
	defer cancel()
	outcomes, err := s.resolve(ctx, requests, next, how)
	if err == nil {
		s.answer(live, outcomes, nil)
		return nil, nil
	}
	for i, t := range live {
		if outcomes[i] == (Outcome{}) {
			unanswered = append(unanswered, t)
		} else {
			s.answer(live[i:i+1], outcomes[i:], nil)
		}
	}
	return unanswered, err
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
	return !txretry.Transient(err) || IsLockTimeout(err) || errors.Is(err, txretry.ErrRetriesExhausted)
}
