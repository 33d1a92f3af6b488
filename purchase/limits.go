package purchase

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/purchased/purchased/internal/problem"
)

// Period is how often a limit resets.
type Period string

// The periods.
const (
	Daily   Period = "day"
	Weekly  Period = "week"
	Monthly Period = "month"
)

// Resets says when an item's per-user limit starts again.
type Resets struct {
	Every Period `json:"every"`
	At    string `json:"at"`   // a time of day; by default 00:00
	Zone  string `json:"zone"` // an IANA name; by default UTC
	// On is a weekday, by name or from 1 for Monday, or a day of the month. By default it is the first.
	On any `json:"on,omitzero"`
}

func (r *Resets) check() error {
	_, atErr := time.Parse("15:04", r.At)
	_, zoneErr := LoadZone("limit_resets.zone", r.Zone)
	switch day := r.day(); {
	case r.Every != Daily && r.Every != Weekly && r.Every != Monthly:
		return problem.Invalidf("limit_resets.every must be %q, %q or %q", Daily, Weekly, Monthly)
	case atErr != nil:
		return problem.Invalidf("limit_resets.at must be a time of day, such as 05:00")
	case r.Every == Daily && r.On != nil:
		return problem.Invalidf("limit_resets.on is for weeks and months")
	case r.Every == Weekly && (day < 1 || day > 7):
		return problem.Invalidf(`limit_resets.on must be a weekday, such as "thursday"`)
	case day < 1 || day > 31:
		return problem.Invalidf("limit_resets.on must be a day of the month, from 1 to 31")
	}
	return zoneErr
}

// day is On as a number from 1, or 0 if it is none.
func (r *Resets) day() int {
	switch on := r.On.(type) {
	case nil:
		return 1
	case float64:
		if on == float64(int(on)) {
			return int(on)
		}
	case string:
		for day := 1; day <= 7 && r.Every == Weekly; day++ {
			if name := time.Weekday(day % 7).String(); strings.EqualFold(on, name) || strings.EqualFold(on, name[:3]) {
				return day
			}
		}
	}
	return 0
}

// Around returns the last reset at or before now, and the next. A month that is
// too short resets on its last day.
func (r *Resets) Around(now time.Time) (last, next time.Time) {
	zone, err := LoadZone("", r.Zone)
	if err != nil {
		panic(err) // checked when it was stored
	}
	at, _ := time.Parse("15:04", r.At)
	local := now.In(zone)
	reset := func(periods int) time.Time {
		year, month, day := local.Date()
		switch r.Every {
		case Weekly:
			day += r.day() - int(local.Weekday()) + 7*periods
		case Monthly:
			month += time.Month(periods)
			day = min(r.day(), time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day())
		default:
			day += periods
		}
		return OnClock(time.Date(year, month, day, at.Hour(), at.Minute(), 0, 0, time.UTC), zone)
	}
	periods := 1
	for reset(periods).After(now) {
		periods--
	}
	return reset(periods), reset(periods + 1)
}

// OnClock returns the instant at which a zone's clocks show wall. A time that
// daylight saving repeats is its first, and one that it skips comes that much later.
// time.Date promises neither.
func OnClock(wall time.Time, zone *time.Location) time.Time {
	offsetAt := func(at time.Time) time.Duration {
		_, seconds := at.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.AddDate(0, 0, -1)), offsetAt(wall.AddDate(0, 0, 1))
	if offsetAt(wall.Add(-before)) != before && offsetAt(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

// time.LoadLocation reads and parses a file at each call.
var zones sync.Map

// LoadZone returns the time zone of an IANA name, or refuses it, calling it field.
func LoadZone(field, name string) (*time.Location, error) {
	if zone, found := zones.Load(name); found {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	// These two would depend on the machine.
	if err != nil || name == "Local" || name == "localtime" {
		return nil, problem.Invalidf("%s must be an IANA time zone, such as Asia/Seoul, not %.60q", field, name)
	}
	zones.Store(name, zone) //retrycheck:ignore a cache, which gives every attempt the same zone
	return zone, nil
}

// A purchaseCount is how many of an item a user has bought, net of refunds.
type purchaseCount struct {
	bought Quantity
	// For a limit that resets: bought as it stood before the latest period's first
	// purchase, and when that was.
	boughtBefore Quantity
	countedSince time.Time
}

// inPeriod is what counts against the limit now.
func (c *purchaseCount) inPeriod(resets *Resets, now time.Time) Quantity {
	if resets == nil {
		return c.bought
	}
	last, _ := resets.Around(now)
	return c.since(last)
}

func (c *purchaseCount) since(reset time.Time) Quantity {
	if c.countedSince.Before(reset) {
		return 0
	}
	return c.bought - c.boughtBefore
}

func (c *purchaseCount) add(quantity Quantity, resets *Resets, now time.Time) {
	if resets != nil && c.inPeriod(resets, now) == 0 {
		// To the millisecond, as a purchase's id has it.
		c.boughtBefore, c.countedSince = c.bought, now.Truncate(time.Millisecond)
	}
	c.bought += quantity
}

// takeBack frees the limit of the period of the purchase, never that of a later one.
func (c *purchaseCount) takeBack(quantity Quantity, purchasedAt time.Time) {
	if c.bought -= quantity; purchasedAt.Before(c.countedSince) {
		c.boughtBefore -= quantity
	}
}
