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
	fresh, soaked  = "fresh", "soaked"
	throughputRuns = 3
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

func (s *study) measureThroughput(when string) func(context.Context, *shop) error {
	return func(ctx context.Context, sh *shop) error {
		if err := sh.db.Checkpoint(ctx); err != nil {
			return err
		}
		for range throughputRuns {
			before, err := sh.applied(ctx)
			if err != nil {
				return err
			}
			seen, err := sh.load(ctx, load.Plan{Duration: s.RunLength, Shape: sh.buy})
			if err != nil {
				return err
			}
			drained, err := lab.Await(ctx, before+len(seen.Accepted), func() (int, error) { return sh.applied(ctx) })
			if err != nil {
				return err
			}
			rate := float64(len(seen.Accepted)) / drained.Sub(seen.Started).Seconds()
			fmt.Println(report.Text("%.0f purchases a second", rate))
			s.throughput[when] = append(s.throughput[when], rate)
		}
		return nil
	}
}

// grow buys without pause until there are that many purchases, and the whole
// soak has lasted that long.
func (s *study) grow(purchases int, soak time.Duration) func(context.Context, *shop) error {
	return func(ctx context.Context, sh *shop) (err error) {
		var now soakStep
		if len(s.soak) > 0 {
			now = s.soak[len(s.soak)-1]
		}
		if now.Purchases, err = sh.settle(ctx); err != nil {
			return err
		}
		expected, err := sh.applied(ctx)
		if err != nil {
			return err
		}
		for now.Purchases < purchases || now.Seconds < soak.Seconds() {
			plan := load.Plan{Duration: s.RunLength, Shape: sh.buy}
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
			if err := errors.Join(err, sizeErr); err != nil {
				return err
			}
			fmt.Println(report.Text("%4.0f s  %9d purchases  %6.0f/s  p99 %5.0f ms  %7d behind  outbox %4.0f MB  service %3.0f MB",
				now.Seconds, now.Purchases, now.Rate, now.P99, now.Behind, now.OutboxMB, now.MemoryMB))
			s.soak = append(s.soak, now)
			if err := s.save(); err != nil {
				return err
			}
		}
		counted, err := sh.settle(ctx)
		if err == nil && counted != now.Purchases {
			err = fmt.Errorf("the ledger has %d purchases, and the client was told of %d", counted, now.Purchases)
		}
		return err
	}
}
