package database

import (
	"context"
	"sync"
)

type shareKey struct{}

// WithShare names the kind of work that ctx is for. One kind gets a further
// connection of a pool only while it holds fewer than are left. So a blocked kind
// takes half of the pool, the next half of the rest, and so on. Work without a
// name is not limited, which suits a loop that holds one connection at a time.
//
// Names are kept for ever, so they must not come from a user.
func WithShare(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, shareKey{}, name)
}

// shares counts who holds the connections of one pool.
type shares struct {
	mu       sync.Mutex
	byName   map[string]*share
	left     int           // negative while callers wait in the pool itself
	returned chan struct{} // closed at the next return; nil if nobody waits
}

type share struct {
	turn chan struct{} // keeps those who wait in order
	held int
}

func newShares(size int) *shares { return &shares{byName: map[string]*share{}, left: size} }

// take waits until ctx's kind of work may have one more connection. It returns nil if ctx ends first.
func (s *shares) take(ctx context.Context) *share {
	name, limited := ctx.Value(shareKey{}).(string)
	own := s.named(name)
	if limited {
		select {
		case own.turn <- struct{}{}:
			defer func() { <-own.turn }()
		case <-ctx.Done():
			return nil
		}
	}
	for {
		returned := s.tryTake(own, limited)
		if returned == nil {
			return own
		}
		select {
		case <-returned:
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *shares) named(name string) *share {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName[name] == nil {
		s.byName[name] = &share{turn: make(chan struct{}, 1)}
	}
	return s.byName[name]
}

// tryTake returns nil on success, and otherwise the signal to try again.
func (s *shares) tryTake(own *share, limited bool) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !limited || own.held == 0 || own.held < s.left {
		own.held++
		s.left--
		return nil
	}
	if s.returned == nil {
		s.returned = make(chan struct{})
	}
	return s.returned
}

func (s *shares) giveBack(own *share) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own.held--
	s.left++
	if s.returned != nil {
		close(s.returned)
		s.returned = nil
	}
}
