package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/load"
	"github.com/purchased/purchased/bench/internal/report"
)

// Traffic is what a trial sends. Zero fields take the command's values.
type traffic struct {
	name        string // peers are tuned for each name
	shape       load.Shape
	connections int
	instances   int
	rate        int
	duration    time.Duration
	// slowFlush makes each flush of the log take 1 ms longer, as on a cloud disk.
	slowFlush bool
}

// A trial is one run of one system.
type trial struct {
	Accepted, Shed, Failed int
	// Rate is purchases a second until the last mail and counter are applied.
	// AcceptRate is until the last answer.
	Rate, AcceptRate float64
	// Latencies are in milliseconds.
	P50, P99, Slowest, ShedP99    float64
	MailP50, MailP99, MailSlowest float64
	RetriedPercent, PeakMB        float64
	MicrosEach                    lab.CPU
}

// A stage is a system that is running and warm, on a fresh database.
type stage struct {
	db       *lab.Database
	services []*lab.Service
	plan     load.Plan
	accepted int
}

func (s *stage) close() {
	for _, service := range s.services {
		service.Kill()
	}
	s.db.Close()
}

func (b *bench) onStage(ctx context.Context, s system, t traffic, perform func(*stage) error) error {
	db, err := b.freshShop(ctx, s)
	if err != nil {
		return err
	}
	st := &stage{db: db, plan: load.Plan{
		Token: b.lab.ServiceToken, Connections: cmp.Or(t.connections, b.Connections), Shape: t.shape,
		Rate: t.rate, Duration: cmp.Or(t.duration, b.duration()),
	}}
	defer st.close()
	if t.slowFlush {
		if err := db.Set(ctx, "commit_delay = 1000", "commit_siblings = 0"); err != nil {
			return err
		}
	}
	for range max(t.instances, 1) {
		service, err := b.lab.Start(ctx, db, b.argv(s, t)...)
		if err != nil {
			return err
		}
		st.services, st.plan.Addresses = append(st.services, service), append(st.plan.Addresses, service.Address)
	}
	// Before the warm-up, which thus takes the first full-page writes.
	if err := db.Checkpoint(ctx); err != nil {
		return err
	}
	warmUp := st.plan
	warmUp.Duration, warmUp.Connections = b.WarmUp, min(warmUp.Connections, b.Connections)
	if _, err := st.load(ctx, warmUp); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	if _, err := db.AwaitEffects(ctx, st.accepted); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	return perform(st)
}

func (s *stage) load(ctx context.Context, plan load.Plan) (load.Outcome, error) {
	seen, err := load.Run(ctx, plan)
	if s.accepted += len(seen.Accepted); err == nil && len(seen.Accepted) == 0 {
		err = errors.New("no purchase was accepted")
	}
	return seen, err
}

func (b *bench) trial(ctx context.Context, s system, t traffic) (result trial, err error) {
	err = b.onStage(ctx, s, t, func(st *stage) (err error) {
		result, err = b.perform(ctx, st, s, t)
		return err
	})
	return result, err
}

// perform applies the stage's load, waits for its effects, and checks the totals.
func (b *bench) perform(ctx context.Context, st *stage, s system, t traffic) (trial, error) {
	warm, before := st.accepted, b.lab.CPU(st.services...)
	seen, err := st.load(ctx, st.plan)
	if err != nil {
		return trial{}, err
	}
	drained, err := st.db.AwaitEffects(ctx, st.accepted)
	if err != nil {
		return trial{}, err
	}
	result := trial{
		Accepted: len(seen.Accepted), Shed: len(seen.Shed), Failed: len(seen.Failed),
		Rate: float64(st.accepted-warm) / drained.Sub(seen.Started).Seconds(), AcceptRate: seen.Rate(),
		MicrosEach: b.lab.CPU(st.services...).MicrosEach(before, len(seen.Accepted)),
		P50:        seen.Accepted.Millis(.5), P99: seen.Accepted.Millis(.99), Slowest: seen.Accepted.Millis(1), ShedP99: seen.Shed.Millis(.99),
	}
	for _, service := range st.services {
		result.PeakMB = max(result.PeakMB, service.Memory().PeakMB)
	}
	if !s.isPeer() {
		if result.RetriedPercent, err = st.retriedPercent(ctx); err != nil {
			return result, err
		}
	}
	if t.rate > 0 {
		lags, err := st.db.CommitToMail(ctx, seen.Started)
		if err != nil || len(lags) != result.Accepted {
			return result, errors.Join(err, fmt.Errorf("%d of %d mails were timed", len(lags), result.Accepted))
		}
		result.MailP50, result.MailP99, result.MailSlowest = lags.Millis(.5), lags.Millis(.99), lags.Millis(1)
	}
	return result, errors.Join(checkEffects(ctx, st.db, st.accepted), b.checkBooks(ctx, st.db, st.accepted))
}

// retriedPercent is retries for every hundred commits, the warm-up's included.
func (s *stage) retriedPercent(ctx context.Context) (float64, error) {
	attempts := map[string]float64{}
	for _, service := range s.services {
		for _, outcome := range []string{"retried", "committed"} {
			count, err := service.Metric(ctx, "transaction_attempts", `outcome="`+outcome+`"`)
			if err != nil {
				return 0, err
			}
			attempts[outcome] += float64(count)
		}
	}
	return 100 * attempts["retried"] / attempts["committed"], nil
}

func (t trial) String() string {
	cpu := t.MicrosEach
	return report.Text("%7.0f/s (accepted %7.0f/s)  p50 %6.1f  p99 %6.1f ms  5xx %d  µs each: client %.0f, service %.0f, PostgreSQL %.0f, RabbitMQ %.0f  %.0f MB",
		t.Rate, t.AcceptRate, t.P50, t.P99, t.Shed+t.Failed, cpu.Client, cpu.Service, cpu.Postgres, cpu.RabbitMQ, t.PeakMB)
}
