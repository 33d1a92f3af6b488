package wide

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/load"
	"github.com/purchased/purchased/bench/internal/report"
)

const (
	fresh, soaked    = "fresh", "soaked"
	throughputRounds = 10
)

// A soakStep is the state after one stretch of load.
type soakStep struct {
	Seconds            float64 // under load so far
	Purchases, Refused int
	Rate, P99          float64
	// Behind is purchases without their effects, in the outbox or in the broker.
	Behind, OutboxRows int
	OutboxMB, MemoryMB float64
}

// measureThroughput gives the large shop long turns, so that they take in its
// vacuums and checkpoints, and the other short ones, so that it stays fresh.
func (s *study) measureThroughput(ctx context.Context, large, other *shop) error {
	for range throughputRounds {
		after, err := large.throughput(ctx, s.Sustain/throughputRounds)
		if err != nil {
			return err
		}
		release := large.lab.Hold(large.service)
		before, err := other.throughput(ctx, s.RunLength)
		if release(); err != nil {
			return err
		}
		fmt.Println(report.Text("%.0f purchases a second, and %.0f fresh", after, before))
		s.throughput[soaked], s.throughput[fresh] = append(s.throughput[soaked], after), append(s.throughput[fresh], before)
	}
	return nil
}

// throughput is purchases a second, counted until their effects are applied.
func (sh *shop) throughput(ctx context.Context, length time.Duration) (float64, error) {
	before, err := sh.applied(ctx)
	if err != nil {
		return 0, err
	}
	seen, err := sh.load(ctx, load.Plan{Duration: length, Shape: sh.buy})
	if err != nil {
		return 0, err
	}
	drained, err := lab.Await(ctx, before+len(seen.Accepted), func() (int, error) { return sh.applied(ctx) })
	return float64(len(seen.Accepted)) / drained.Sub(seen.Started).Seconds(), err
}

func (s *study) recordSoak(now soakStep) error {
	s.soak = append(s.soak, now)
	return s.save()
}

// grow buys without pause until there are that many purchases, and for at least that long.
func (s *study) grow(ctx context.Context, sh *shop, purchases int, soak time.Duration, record func(soakStep) error) (err error) {
	var now soakStep
	if now.Purchases, err = sh.settle(ctx); err != nil {
		return err
	}
	expected, err := sh.applied(ctx)
	if err != nil {
		return err
	}
	for now.Purchases < purchases || now.Seconds < soak.Seconds() {
		plan := load.Plan{Connections: s.SoakConnections, Duration: s.RunLength, Shape: sh.buy}
		if soak == 0 {
			plan.Count = purchases - now.Purchases
		}
		seen, err := sh.load(ctx, plan)
		if err != nil {
			return err
		}
		applied, err := sh.applied(ctx)
		expected += len(seen.Accepted)
		now = soakStep{
			Seconds: now.Seconds + seen.Elapsed.Seconds(), Purchases: now.Purchases + len(seen.Accepted), Refused: now.Refused + len(seen.Shed),
			Rate: seen.Rate(), P99: seen.Accepted.Millis(.99), Behind: max(expected-applied, 0), MemoryMB: sh.service.Memory().NowMB,
		}
		sizeErr := sh.db.QueryRow(ctx, `SELECT count(*), pg_total_relation_size('outbox_events') / 1e6 FROM outbox_events`).Scan(&now.OutboxRows, &now.OutboxMB)
		if err := errors.Join(err, sizeErr, record(now)); err != nil {
			return err
		}
		fmt.Println(report.Text("%4.0f s  %9d purchases  %6.0f/s  p99 %5.0f ms  %7d behind  outbox %4.0f MB  service %3.0f MB",
			now.Seconds, now.Purchases, now.Rate, now.P99, now.Behind, now.OutboxMB, now.MemoryMB))
	}
	counted, err := sh.settle(ctx)
	if err == nil && counted != now.Purchases {
		err = fmt.Errorf("the ledger has %d purchases, and the client was told of %d", counted, now.Purchases)
	}
	return err
}
