package catalogue

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/purchased/purchased/purchase"
)

func writeTime(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }

// Only the year first: 01/02/2027 is two different days.
var yearFirst = regexp.MustCompile(`^(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?(?:[T ]+(\d\d?:\d\d)(:\d\d(?:\.\d+)?)? ?([AP]M)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$`)

// ReadTime takes a day alone to mean its first instant.
func ReadTime(cell string, zone *time.Location) (time.Time, error) {
	parts := yearFirst.FindStringSubmatch(strings.ToUpper(cell))
	if parts == nil {
		return time.Time{}, notATime(cell)
	}
	clock, seconds, half, offset := parts[4], parts[5], parts[6], strings.ReplaceAll(parts[7], ":", "")
	layout, text := "2006-1-2", parts[1]+"-"+parts[2]+"-"+parts[3]
	for _, part := range [][2]string{{" 15:04", " " + clock}, {":05", seconds}, {"PM", half}} {
		if strings.TrimSpace(part[1]) != "" {
			layout, text = layout+part[0], text+part[1]
		}
	}
	if half != "" {
		layout = strings.Replace(layout, "15", "3", 1)
	}
	if offset != "" {
		offset = strings.NewReplacer("UTC", "+", "Z", "+").Replace(offset)
		layout, text = layout+" -0700", text+" "+(offset + "0000")[:5]
	}
	at, err := time.Parse(layout, text)
	switch {
	case err != nil:
		return at, notATime(cell)
	case offset != "":
		return at, nil
	case zone == nil:
		return at, fmt.Errorf("%q names no time zone; add Z or an offset such as +09:00, or give --zone (?zone= in the API)", cell)
	}
	return purchase.OnClock(at, zone), nil
}

func notATime(cell string) error {
	return fmt.Errorf("%.60q is not a time with the year first, such as 2027-01-31 18:00 or 2027-01-31T18:00:00+09:00", cell)
}
