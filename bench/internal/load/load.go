// Package load is the one client that drives every system.
package load

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A Shape fills in the nth request of a run. It is called concurrently.
type Shape func(n int, request *Request)

// A Plan is one run. It ends at the first of Duration, Count and Stop that is set.
type Plan struct {
	Addresses   []string // connections are dealt out among them
	Token       string
	Connections int
	Shape       Shape
	// Want is the status of an accepted request, 201 by default. A 5xx is
	// counted; anything else fails the run.
	Want int
	// Rate, if set, opens the loop: requests fall due at this many a second, and
	// their latency counts from then, however late they are sent.
	Rate int

	Duration time.Duration
	Count    int
	Stop     *atomic.Bool
}

// An Outcome is what the client saw.
type Outcome struct {
	Started time.Time
	Elapsed time.Duration
	// Accepted, Shed and Failed hold the latencies of the wanted status, of 503
	// and of any other 5xx.
	Accepted, Shed, Failed Latencies
}

// Rate is accepted requests a second.
func (o Outcome) Rate() float64 { return float64(len(o.Accepted)) / o.Elapsed.Seconds() }

// ServerErrors counts every 5xx.
func (o Outcome) ServerErrors() int { return len(o.Shed) + len(o.Failed) }

// Latencies are durations in any order.
type Latencies []time.Duration

// Millis is the quantile q by nearest rank, in milliseconds, or 0 of nothing.
func (l Latencies) Millis(q float64) float64 {
	if len(l) == 0 {
		return 0
	}
	slices.Sort(l)
	return float64(l[max(int(math.Ceil(q*float64(len(l))))-1, 0)]) / float64(time.Millisecond)
}

// Run connects, then starts the clock and carries out the plan.
func Run(ctx context.Context, plan Plan) (Outcome, error) {
	group, ctx := errgroup.WithContext(ctx)
	conns := make([]*conn, plan.Connections)
	for i := range conns {
		c, err := dial(ctx, plan.Addresses[i%len(plan.Addresses)], plan.Token)
		if err != nil {
			return Outcome{}, err
		}
		defer c.socket.Close()
		defer context.AfterFunc(ctx, func() { _ = c.socket.Close() })()
		conns[i] = c
	}
	var issued atomic.Int64
	total, parts := Outcome{Started: time.Now()}, make([]Outcome, len(conns))
	for i, c := range conns {
		group.Go(func() error { return plan.drive(c, total.Started, &issued, &parts[i]) })
	}
	err := group.Wait()
	total.Elapsed = time.Since(total.Started)
	for _, part := range parts {
		total.Accepted = append(total.Accepted, part.Accepted...)
		total.Shed = append(total.Shed, part.Shed...)
		total.Failed = append(total.Failed, part.Failed...)
	}
	return total, err
}

func (p Plan) drive(c *conn, started time.Time, issued *atomic.Int64, seen *Outcome) error {
	for {
		n, due := int(issued.Add(1)-1), time.Since(started)
		if p.Rate > 0 {
			due = time.Duration(n) * time.Second / time.Duration(p.Rate)
		}
		if (p.Duration > 0 && due >= p.Duration) || (p.Count > 0 && n >= p.Count) {
			return nil
		}
		if p.Rate > 0 {
			time.Sleep(due - time.Since(started))
		}
		if p.Stop != nil && p.Stop.Load() {
			return nil
		}
		c.prepare(p.Shape, n)
		status, body, err := c.send()
		switch latency := time.Since(started) - due; {
		case err != nil:
			return err
		case status == cmp.Or(p.Want, http.StatusCreated):
			seen.Accepted = append(seen.Accepted, latency)
		case status == http.StatusServiceUnavailable:
			seen.Shed = append(seen.Shed, latency)
		case status >= http.StatusInternalServerError:
			seen.Failed = append(seen.Failed, latency)
		default:
			return fmt.Errorf("POST %s %s: unexpected %d: %s", c.request.Path, c.request.Body, status, body)
		}
	}
}
