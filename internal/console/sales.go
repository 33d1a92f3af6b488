package console

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/purchase"
)

const (
	oneDay           = 24 * time.Hour
	defaultSalesDays = 30
	maxSalesDays     = 92 // any quarter
)

type salesPage struct {
	From, To   string
	Item       purchase.ItemID
	Currencies []currencySales
	Days       []metrics.DayFigures
}

type currencySales struct {
	metrics.Figures
	Plot plot
	Top  string
}

func today() time.Time { return time.Now().UTC().Truncate(oneDay) }

func (c *console) sales(r *http.Request) (reply, error) {
	filter, err := salesFilter(r)
	if err != nil {
		return reply{}, err
	}
	sales, err := metrics.ReadSales(r.Context(), c.Pool, filter)
	if err != nil {
		return reply{}, err
	}
	page := salesPage{From: filter.From.Format(time.DateOnly), To: filter.To.Format(time.DateOnly), Item: filter.Item, Days: sales.Days}
	revenues := map[purchase.Currency]map[string]float64{}
	for _, total := range sales.Totals {
		revenues[total.Currency] = map[string]float64{}
	}
	for _, line := range sales.Days {
		if revenues[line.Currency][line.Day], err = strconv.ParseFloat(string(line.NetRevenue), 64); err != nil {
			return reply{}, err
		}
	}
	for _, total := range sales.Totals {
		var values []float64
		for day := filter.From; !day.After(filter.To); day = day.Add(oneDay) {
			values = append(values, revenues[total.Currency][day.Format(time.DateOnly)])
		}
		bars := barPlot(values)
		page.Currencies = append(page.Currencies, currencySales{Figures: total, Plot: bars, Top: figure(bars.Top)})
	}
	return show("sales", "Sales", page), nil
}

func salesFilter(r *http.Request) (metrics.SalesFilter, error) {
	to, toErr := dayOr(r, "to", today())
	from, err := dayOr(r, "from", to.Add(-(defaultSalesDays-1)*oneDay))
	filter := metrics.SalesFilter{Days: metrics.Days{From: from, To: to}, Item: purchase.ItemID(r.Form.Get("item"))}
	switch err = cmp.Or(toErr, err); {
	case err != nil:
	case to.Before(from):
		err = problem.Invalidf("the last day is before the first")
	case to.Sub(from) >= maxSalesDays*oneDay:
		err = problem.Invalidf("a page shows at most %d days; GET /sales reports on any range", maxSalesDays)
	case filter.Item != "":
		err = purchase.CheckID("item", filter.Item)
	}
	return filter, err
}

func dayOr(r *http.Request, name string, otherwise time.Time) (time.Time, error) {
	day, err := time.Parse(time.DateOnly, cmp.Or(r.Form.Get(name), otherwise.Format(time.DateOnly)))
	// The zero time would mean no bound at all to the report.
	if err != nil || day.Unix() < 0 {
		return day, problem.Invalidf("%q must be a day from 1970 on, such as 2027-01-31", name)
	}
	return day, nil
}
