package compare

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/purchased/purchased/bench/internal/report"
)

const (
	steadyRate = 500

	mailMethod = " Requests fall due at a fixed rate, and their latency counts from then. Commit to mail is the interval between" +
		" PostgreSQL's commit timestamps (`track_commit_timestamp`) of the ledger row and of the mailbox row, for every purchase."
)

// traffic returns the kinds of traffic that peers meet, and so are tuned for.
func (b *bench) traffic(name string) traffic {
	t := map[string]traffic{
		"spread": {shape: b.buySpread},
		"flash":  {shape: b.buyLimited},
		"wallet": {shape: b.buyFromOneWallet, duration: b.duration() * 3 / 5},
		"single": {shape: b.buySpread, connections: 1, duration: b.duration() * 2 / 5},

		"bundle":       {shape: b.buyBundle},
		"spread-flush": {shape: b.buySpread, slowFlush: true},
		"flash-flush":  {shape: b.buyLimited, slowFlush: true},
		"two-flash":    {shape: b.buyLimited, instances: 2},
	}[name]
	t.name = name
	return t
}

func (b *bench) spread(ctx context.Context, result *report.Result) error {
	result.Title = report.Text("Spread over %d items", b.Items)
	m, err := b.play(ctx, result, b.traffic("spread"), river, riverSerializable, watermill)
	if err != nil {
		return err
	}
	m.judgeSpeedUp("rate", rate, 5.5)
	m.judgeRatio("p99", "under 0.5×", p99, func(ratio float64) bool { return ratio < .5 })
	m.chart()
	return nil
}

// subscribed is spread with the cost that an outside subscriber adds. River has none.
func (b *bench) subscribed(ctx context.Context, result *report.Result) error {
	result.Title = "Spread, with a subscriber's queue bound"
	return b.withSubscribers(subscribers[:1], func() error {
		listening, stop := context.WithCancel(ctx)
		var subscriber sync.WaitGroup
		defer subscriber.Wait()
		defer stop()
		subscriber.Go(func() { _ = b.acknowledge(listening, subscribers[0], math.MaxInt32, new([10]time.Time)) }) // ends by stop
		m, err := b.play(ctx, result, b.traffic("spread"), river)
		if err == nil {
			m.judgeSpeedUp("rate", rate, 4)
		}
		return err
	})
}

func (b *bench) flash(ctx context.Context, result *report.Result) error {
	result.Title = "Flash sale of one stock-limited item"
	return b.race(ctx, result, "flash", 7, river, riverSerializable, watermill)
}

const flushMethod = " PostgreSQL has `commit_delay=1000` and `commit_siblings=0`."

func (b *bench) spreadFlush(ctx context.Context, result *report.Result) error {
	defer func() { result.Method += flushMethod }()
	result.Title = "Spread, 1 ms flush"
	return b.race(ctx, result, "spread-flush", 5, river)
}

func (b *bench) flashFlush(ctx context.Context, result *report.Result) error {
	defer func() { result.Method += flushMethod }()
	result.Title = "Flash sale, 1 ms flush"
	return b.race(ctx, result, "flash-flush", 12, river)
}

func (b *bench) bundle(ctx context.Context, result *report.Result) error {
	result.Title = "Bundles of five lines"
	return b.race(ctx, result, "bundle", 5, river)
}

func (b *bench) twoFlash(ctx context.Context, result *report.Result) error {
	result.Title = "Two instances, flash sale"
	return b.race(ctx, result, "two-flash", 4, river)
}

func (b *bench) race(ctx context.Context, result *report.Result, name string, speedUp float64, peers ...system) error {
	m, err := b.play(ctx, result, b.traffic(name), peers...)
	if err != nil {
		return err
	}
	m.judgeSpeedUp("rate", rate, speedUp)
	if m.serverErrors(ours) > 0 {
		m.judgeNoErrors()
	}
	m.chart()
	return nil
}

func (b *bench) wallet(ctx context.Context, result *report.Result) error {
	result.Title = "One wallet"
	m, err := b.play(ctx, result, b.traffic("wallet"), river)
	if err != nil {
		return err
	}
	m.judgeSpeedUp("rate", rate, 4)
	return nil
}

func (b *bench) single(ctx context.Context, result *report.Result) error {
	result.Title = "One client"
	m, err := b.play(ctx, result, b.traffic("single"), river)
	if err != nil {
		return err
	}
	m.judgeRatio("median latency", "at most 0.9×", p50, func(ratio float64) bool { return ratio <= .9 })
	return nil
}

func (b *bench) steady(ctx context.Context, result *report.Result) error {
	result.Title = report.Text("A steady %d purchases a second", steadyRate)
	m, err := b.play(ctx, result, traffic{shape: b.buySpread, rate: steadyRate})
	if err != nil {
		return err
	}
	result.Method += mailMethod
	tail := m.sample(ours, func(t trial) float64 { return t.MailP99 })
	result.Judge("commit to mail, p99", "under 50 ms", tail.Show("%.1f", " ms"), tail.Median() < 50)
	result.Note("commit to mail, median", m.sample(ours, func(t trial) float64 { return t.MailP50 }).Show("%.1f", " ms"))
	return nil
}

func (b *bench) twoSpread(ctx context.Context, result *report.Result) error {
	result.Title = "Two instances, spread"
	m, err := b.play(ctx, result, traffic{shape: b.buySpread, instances: 2})
	if err != nil {
		return err
	}
	result.Method += " Retries and commits are those of `/metrics`, for both instances."
	retried := m.sample(ours, func(t trial) float64 { return t.RetriedPercent })
	result.Judge("transactions retried", "under 1%", retried.Show("%.2f", "%"), retried.Median() < 1)
	return nil
}

func (b *bench) crowd(ctx context.Context, result *report.Result) error {
	result.Title = report.Text("%d connections", b.Crowd)
	// The peak is the best of these, the crowd itself included.
	sizes := []int{b.Connections, max(b.Crowd/4, 1), b.Crowd}
	matches := make([]*match, len(sizes))
	var shares report.Sample
	for round := range b.rounds() {
		var peak, last float64
		for i, size := range sizes {
			played, err := b.trial(ctx, ours, traffic{shape: b.buySpread, connections: size, duration: b.duration() * 3 / 5})
			if err != nil {
				return err
			}
			if fmt.Printf("%5d connections  %v\n", size, played); round == 0 {
				matches[i] = &match{trials: map[system][]trial{}}
			}
			matches[i].trials[ours] = append(matches[i].trials[ours], played)
			peak, last = max(peak, played.Rate), played.Rate
		}
		shares = append(shares, 100*last/peak)
	}
	table, runs := report.Table{Header: trialHeader}, map[int][]trial{}
	for i, size := range sizes {
		table.Rows, runs[size] = append(table.Rows, matches[i].row(report.Text("%d connections", size), ours)), matches[i].trials[ours]
	}
	result.Tables, result.Runs = []report.Table{table}, runs
	result.Method = report.Text("Runs of each size: %d, of %v. The peak is the best rate of the three sizes in the same round.", b.rounds(), b.duration()*3/5)

	m := matches[len(matches)-1]
	worst := func(figure func(trial) float64) float64 { return slices.Max(m.sample(ours, figure)) }
	slowest, shedP99 := worst(func(t trial) float64 { return t.Slowest }), worst(func(t trial) float64 { return t.ShedP99 })
	failed := worst(func(t trial) float64 { return float64(t.Failed) })
	result.Judge("rate as a share of the peak", "at least 80%", shares.Show("%.0f", "%"), shares.Median() >= 80)
	result.Judge("slowest answer", "bounded: under 2 s", report.Text("%.0f ms", slowest), slowest < 2000)
	shed := "none was refused"
	if count := m.serverErrors(ours); count > 0 {
		shed = report.Text("%d 5xx; p99 of the 503s %.0f ms", count, shedP99)
	}
	result.Judge("excess requests", "a 503 within 1 s, and no other 5xx", shed, shedP99 < 1000 && failed == 0)
	result.JudgeMemory(worst(peakMB))
	return nil
}
