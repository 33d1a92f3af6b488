package console

import (
	"cmp"
	"strconv"
	"time"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/purchase"
)

const (
	defaultSalesDays = 30
	maxSalesDays     = 92 // any quarter
)

type salesPage struct {
	From, To   string
	Zone       string
	Item       *namedItem
	Currencies []currencySales
	Days       []metrics.DayFigures
}

type currencySales struct {
	metrics.Figures
	Plot plot
	Top  string
}

func (c *console) sales(v *visit) (reply, error) {
	filter, err := c.salesFilter(v)
	if problem.CodeOf(err) != "" {
		return show("sales", "Sales", nil).refused(err), nil
	}
	if err != nil {
		return reply{}, err
	}
	sales, err := metrics.ReadSales(v.Context(), c.Pool, filter)
	if err != nil {
		return reply{}, err
	}
	page := salesPage{From: filter.From.Format(time.DateOnly), To: filter.To.Format(time.DateOnly), Days: sales.Days}
	page.Zone, page.Item = filter.Zone.String(), v.items.of(filter.Item)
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

func (c *console) salesFilter(v *visit) (filter metrics.SalesFilter, err error) {
	if filter.Zone, err = purchase.LoadZone("the time zone", cmp.Or(v.field("zone"), "UTC")); err != nil {
		return filter, err
	}
	from, to, err := dayRange(v)
	filter.To = cmp.Or(to, filter.DateOf(time.Now()))
	filter.From = cmp.Or(from, filter.To.Add(-(defaultSalesDays-1)*oneDay))
	switch {
	case err != nil:
	case filter.To.Before(filter.From):
		err = errReversedDays
	case filter.To.Sub(filter.From) >= maxSalesDays*oneDay:
		err = problem.Invalidf("a page shows at most %d days; GET /sales reports on any range", maxSalesDays)
	case v.field("item") != "":
		filter.Item, err = c.itemCalled(v, v.field("item"))
	}
	return filter, err
}
