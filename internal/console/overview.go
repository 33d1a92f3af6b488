package console

import (
	"context"
	"math"
	"os"
	"time"

	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/outbox"
)

const (
	// A young instance's charts span a minute, and grow from there.
	leastSlots = int(time.Minute/sampleInterval) + 1
	// The overview matters most when the database is in trouble, so it does not wait long for it.
	overviewQueryTimeout = time.Second
)

type overviewPage struct {
	Instance string
	Sampled  bool
	// Backlog is nil while the database does not answer.
	Backlog    *outbox.Backlog
	Stages     []stage
	Today      []metrics.Figures
	TodayKnown bool
}

// A stage is one part of the pipeline.
type stage struct {
	Name, Scope string
	Charts      []liveChart
}

type liveChart struct {
	ID, Title, Now, Unit, Note, Top, Window string
	Plot                                    plot
}

func (c *console) overview(v *visit) (reply, error) {
	samples := history(c.Monitor.history())
	page := overviewPage{Sampled: len(samples) > 0}
	page.Instance, _ = os.Hostname() // only a label
	if !page.Sampled {
		return show("overview", "Overview", page), nil
	}
	page.Stages = samples.stages()
	if latest := samples.latest(); latest.backlogKnown {
		page.Backlog = &latest.backlog
	}
	if page.Backlog != nil && !v.unchecked {
		ctx, cancel := context.WithTimeout(v.Context(), overviewQueryTimeout)
		defer cancel()
		day := metrics.Days{}.DateOf(time.Now())
		sales, err := metrics.ReadSales(ctx, c.Pool, metrics.SalesFilter{Days: metrics.Days{From: day, To: day}})
		page.Today, page.TodayKnown = sales.Totals, err == nil
	}
	return show("overview", "Overview", page), nil
}

func unpublished(b outbox.Backlog) float64 { return float64(b.Pending + b.InFlight + b.Failed) }

// history is at least one sample, oldest first.
type history []sample

func (h history) latest() sample { return h[len(h)-1] }

func (h history) stages() []stage {
	const instance, database = "this instance", "whole database"
	return []stage{
		{"Commit", instance, []liveChart{
			h.rate("purchases", "Purchases", func(s sample) float64 { return s.purchases }),
			h.rate("retries", "Retried attempts", func(s sample) float64 { return s.retries }),
		}},
		{"Publish", database, []liveChart{
			h.level(liveChart{ID: "backlog", Title: "Backlog", Unit: "events", Note: "not yet confirmed"}, figure, unpublished),
			h.level(liveChart{ID: "lag", Title: "Lag", Note: "of the oldest event"}, span, func(b outbox.Backlog) float64 { return b.OldestAgeSeconds }),
		}},
		{"Apply", instance, []liveChart{
			h.rate("effects", "Effects applied", func(s sample) float64 { return s.applied }),
			h.rate("duplicates", "Duplicates dropped", func(s sample) float64 { return s.duplicates }),
		}},
	}
}

// rate charts how fast a counter rose between samples.
func (h history) rate(id, title string, counter func(sample) float64) liveChart {
	values := []float64{math.NaN()}
	for i := 1; i < len(h); i++ {
		values = append(values, (counter(h[i])-counter(h[i-1]))/h[i].at.Sub(h[i-1].at).Seconds())
	}
	return liveChart{ID: id, Title: title, Unit: "per second", Note: figure(counter(h.latest())) + " since start"}.drawn(values, figure)
}

// level charts a property of the backlog, where it was known.
func (h history) level(chart liveChart, format func(float64) string, gauge func(outbox.Backlog) float64) liveChart {
	values := make([]float64, len(h))
	for i, s := range h {
		if values[i] = math.NaN(); s.backlogKnown {
			values[i] = gauge(s.backlog)
		}
	}
	return chart.drawn(values, format)
}

func (c liveChart) drawn(values []float64, format func(float64) string) liveChart {
	slots := max(len(values), leastSlots)
	c.Plot = linePlot(values, slots)
	c.Now, c.Top, c.Window = "–", format(c.Plot.Top), span(float64(slots-1)*sampleInterval.Seconds())
	if now := values[len(values)-1]; !math.IsNaN(now) {
		c.Now = format(now)
	}
	return c
}
