package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/purchased/purchased/bench/internal/report"
)

// A match is the trials of several systems under one kind of traffic.
type match struct {
	result  *report.Result
	systems []system
	trials  map[system][]trial
}

func rate(t trial) float64       { return t.Rate }
func acceptRate(t trial) float64 { return t.AcceptRate }
func p50(t trial) float64        { return t.P50 }
func p99(t trial) float64        { return t.P99 }
func peakMB(t trial) float64     { return t.PeakMB }

// play runs the systems in turn, reversing their order each round so that a
// drift of the machine favours none.
func (b *bench) play(ctx context.Context, result *report.Result, t traffic, peers ...system) (*match, error) {
	m := &match{result: result, systems: b.systems(peers...), trials: map[system][]trial{}}
	rounds, length := b.Pairs, cmp.Or(t.duration, b.duration())
	if len(peers) == 0 && b.Against == "" {
		rounds = b.rounds()
	}
	order := slices.Clone(m.systems)
	for range rounds {
		for _, s := range order {
			if t.duration = length; s == riverSerializable || s == watermill {
				t.duration = length * 2 / 5 // no target rests on these, and their drains are long
			}
			played, err := b.trial(ctx, s, t)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s, err)
			}
			fmt.Printf("%-18s %v\n", s, played)
			m.trials[s] = append(m.trials[s], played)
		}
		slices.Reverse(order)
	}
	result.Method = report.Text("Connections: %d. Users: %d. Runs of each system: %d, of %v.", cmp.Or(t.connections, b.Connections), b.Users, rounds, length)
	for _, s := range m.systems {
		if s.isPeer() {
			flags := cmp.Or(strings.Join(b.peerFlags(s, t), " "), "no flags: the defaults of bin/peer --help")
			result.Method += fmt.Sprintf(" %s is %s with `%s`.", titles[s], b.peerVersion(s), flags)
		}
	}
	if len(peers) > 1 {
		result.Method += fmt.Sprintf(" The two weaker peers run for %v.", length*2/5)
	}
	result.Runs, result.Tables = m.trials, append(result.Tables, m.table())
	if b.Against != "" {
		result.Note("rate over the other build's", m.sample(ours, rate).Over(m.sample(other, rate)).Show("%.2f", "×"))
	}
	return m, nil
}

func (m *match) sample(s system, figure func(trial) float64) report.Sample {
	return report.Each(m.trials[s], figure)
}

func (m *match) serverErrors(s system) (count int) {
	for _, t := range m.trials[s] {
		count += t.Shed + t.Failed
	}
	return count
}

// judgeRatio holds our figure over the strongest peer's to a target, if both ran.
func (m *match) judgeRatio(what, target string, figure func(trial) float64, met func(ratio float64) bool) {
	if len(m.trials[ours]) > 0 && len(m.trials[river]) > 0 {
		ratios := m.sample(ours, figure).Over(m.sample(river, figure))
		m.result.Judge(what+" over River's", target, ratios.Show("%.2f", "×"), met(ratios.Median()))
	}
}

func (m *match) judgeSpeedUp(what string, figure func(trial) float64, least float64) {
	m.judgeRatio(what, fmt.Sprintf("at least %v×", least), figure, func(ratio float64) bool { return ratio >= least })
}

func (m *match) judgeNoErrors() {
	if count := m.serverErrors(ours); len(m.trials[ours]) > 0 {
		m.result.Judge("5xx answers", "none", report.Text("%d", count), count == 0)
	}
}

func (m *match) chart() {
	for _, s := range m.systems {
		m.result.Bars = append(m.result.Bars, report.Bar{System: titles[s], Rate: m.sample(s, rate).Median()})
	}
}

var trialHeader = []string{"", "applied /s", "accepted /s", "p50 ms", "p99 ms", "5xx", "client µs", "service µs", "PostgreSQL µs", "RabbitMQ µs", "peak MB"}

func (m *match) table() report.Table {
	table := report.Table{Header: trialHeader}
	for _, s := range m.systems {
		table.Rows = append(table.Rows, m.row(titles[s], s))
	}
	return table
}

// row has medians, with processor time for each purchase.
func (m *match) row(title string, s system) []string {
	median := func(verb string, figure func(trial) float64) string {
		return report.Text(verb, m.sample(s, figure).Median())
	}
	return []string{
		title, m.sample(s, rate).Show("%.0f", ""), median("%.0f", acceptRate), median("%.2f", p50), median("%.1f", p99),
		report.Text("%d", m.serverErrors(s)),
		median("%.0f", func(t trial) float64 { return t.MicrosEach.Client }),
		median("%.0f", func(t trial) float64 { return t.MicrosEach.Service }),
		median("%.0f", func(t trial) float64 { return t.MicrosEach.Postgres }),
		median("%.0f", func(t trial) float64 { return t.MicrosEach.RabbitMQ }),
		report.Text("%.0f", slices.Max(m.sample(s, peakMB))),
	}
}
