package metrics

import (
	"cmp"
	"time"

	"github.com/purchased/purchased/purchase"
)

// Days are the days of a report. From and To are dates, as midnight UTC, and both
// are included. A zero one is no bound.
type Days struct {
	From, To time.Time
	Zone     *time.Location // nil is UTC
}

func (d Days) inUTC() bool { return d.Zone == nil || d.Zone == time.UTC }

// LastDay is To, or the last day that can be written.
func (d Days) LastDay() time.Time {
	if d.To.IsZero() {
		return time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)
	}
	return d.To
}

// Start is the instant at which a date begins in the zone.
func (d Days) Start(date time.Time) time.Time {
	return purchase.OnClock(date, cmp.Or(d.Zone, time.UTC))
}

// DateOf is the date in the zone at an instant.
func (d Days) DateOf(at time.Time) time.Time {
	year, month, day := at.In(cmp.Or(d.Zone, time.UTC)).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// A calendar is consecutive days of a zone. Go works them out, since PostgreSQL's
// list of zones may differ.
type calendar struct {
	first  time.Time // a date
	starts []time.Time
	end    time.Time
}

// calendar lists those of the days that lie between two instants.
func (d Days) calendar(earliest, latest time.Time) calendar {
	c := calendar{first: d.DateOf(earliest)}
	if c.first.Before(d.From) {
		c.first = d.From
	}
	date := c.first
	for last := d.DateOf(latest); !date.After(last) && !date.After(d.LastDay()); date = date.AddDate(0, 0, 1) {
		c.starts = append(c.starts, d.Start(date))
	}
	c.end = d.Start(date)
	return c
}

func (c calendar) name(day int) string { return c.first.AddDate(0, 0, day).Format(time.DateOnly) }

func (c calendar) endOf(day int) time.Time {
	if day+1 < len(c.starts) {
		return c.starts[day+1]
	}
	return c.end
}
