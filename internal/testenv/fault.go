package testenv

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Direction is one way through a Proxy.
type Direction int

// The two directions.
const (
	ToServer Direction = iota
	ToClient
)

// Action is what a Fault does to a chunk.
type Action int

const (
	// Hold keeps the chunk, and all behind it, until Fault.Delay has passed or
	// the fault is removed. It is then delivered, even if its sender has left.
	Hold Action = iota
	// Drop discards the chunk and keeps the link.
	Drop
	// Cut closes the link in place of delivering the chunk.
	Cut
	// LoseReply delivers the chunk, and closes the link in place of delivering
	// the next chunk that comes back.
	LoseReply
	// Tear delivers the first half of the chunk. Then it acts as Hold on the rest,
	// so the receiver waits in the middle of a write, and hears of no hang-up.
	Tear
)

// Fault is a rule about chunks: the bytes of one read, which on loopback are
// usually those of one write.
type Fault struct {
	Direction Direction
	// Match picks the chunks; nil picks all. Calls never overlap.
	Match  func(chunk []byte) bool
	Action Action
	// Delay limits a Hold. Zero means until the fault is removed.
	Delay time.Duration
	// Repeat applies the fault to every match and not only to the first.
	Repeat bool
}

// Contains matches chunks that hold text, in any letter case.
func Contains(text string) func(chunk []byte) bool {
	wanted := bytes.ToLower([]byte(text))
	return func(chunk []byte) bool { return bytes.Contains(bytes.ToLower(chunk), wanted) }
}

// Injection is a Fault that a Proxy applies.
type Injection struct {
	fault    Fault
	hits     atomic.Int64
	firstHit chan struct{}
	removed  chan struct{}
	remove   sync.Once
}

// Hits counts the chunks that the fault was applied to.
func (i *Injection) Hits() int { return int(i.hits.Load()) }

// Hit is closed when the fault is first applied.
func (i *Injection) Hit() <-chan struct{} { return i.firstHit }

// Wait blocks until the fault has been applied, and fails the test if that
// does not happen.
func (i *Injection) Wait(t testing.TB) {
	t.Helper()
	select {
	case <-i.firstHit:
	case <-time.After(time.Minute):
		t.Fatal("testenv: no chunk matched the fault")
	}
}

// Remove ends the fault and releases what it holds.
func (i *Injection) Remove() { i.remove.Do(func() { close(i.removed) }) }

// strikes reports whether the fault applies to a chunk, and counts it if so.
func (i *Injection) strikes(direction Direction, chunk []byte) bool {
	spent := isClosed(i.removed) || (i.Hits() > 0 && !i.fault.Repeat)
	if spent || direction != i.fault.Direction || (i.fault.Match != nil && !i.fault.Match(chunk)) {
		return false
	}
	if i.hits.Add(1) == 1 {
		close(i.firstHit)
	}
	return true
}

func (i *Injection) hold(linkClosed <-chan struct{}) {
	var elapsed <-chan time.Time
	if i.fault.Delay > 0 {
		elapsed = time.After(i.fault.Delay)
	}
	select {
	case <-elapsed:
	case <-i.removed:
	case <-linkClosed:
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
