package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/internal/sheet"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/purchase"
)

func (a *api) financeRoutes() {
	a.route(http.MethodGet, "/sales", access.Operator, a.sales)
	a.route(http.MethodGet, "/sales/items", access.Operator, a.itemSales)
	a.route(http.MethodGet, "/balances", access.Operator, a.balances)
	a.unboundedRoute(http.MethodGet, "/sales.csv", access.Operator, a.exportSales)
	a.unboundedRoute(http.MethodGet, "/ledger.csv", access.Operator, a.exportLedger)
}

func (a *api) sales(c echo.Context) error {
	filter, err := salesFilter(c, "item_id")
	if err != nil {
		return err
	}
	sales, err := metrics.ReadSales(c.Request().Context(), a.Pool, filter)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, sales)
}

func (a *api) itemSales(c echo.Context) error {
	filter, err := salesFilter(c, "item_id", "limit", "cursor")
	if err != nil {
		return err
	}
	return writePage(c, a.itemSalesWithin(filter), metrics.ItemFigures.Key, "from", "to", "zone", "item_id")
}

func (a *api) itemSalesWithin(filter metrics.SalesFilter) func(context.Context, metrics.SalesKey, int) ([]metrics.ItemFigures, error) {
	return func(ctx context.Context, after metrics.SalesKey, limit int) ([]metrics.ItemFigures, error) {
		return metrics.ReadItemSales(ctx, a.Pool, filter, after, limit)
	}
}

func (a *api) balances(c echo.Context) error {
	filter, err := salesFilter(c, "limit", "cursor")
	if err != nil {
		return err
	}
	return writePage(c, func(ctx context.Context, after metrics.BalanceKey, limit int) ([]metrics.DayBalance, error) {
		return metrics.ReadBalances(ctx, a.Pool, filter.Days, after, limit)
	}, func(line metrics.DayBalance) metrics.BalanceKey { return line.BalanceKey }, "from", "to", "zone")
}

func (a *api) exportSales(c echo.Context) error {
	filter, err := salesFilter(c, "item_id")
	if err != nil {
		return err
	}
	return export[metrics.ItemFigures, metrics.SalesKey]{
		file:  "sales.csv",
		fetch: a.itemSalesWithin(filter),
		keyOf: metrics.ItemFigures.Key,
		header: []string{
			"day", "item_id", "currency", "purchases", "units", "revenue",
			"refunds", "refunded_units", "refunded_revenue", "net_revenue",
		},
		cells: func(f metrics.ItemFigures) []string {
			return []string{
				f.Day, sheet.Escape(f.Item), sheet.Escape(f.Currency), sheet.Number(f.Purchases), string(f.Units), string(f.Revenue),
				sheet.Number(f.Refunds), string(f.RefundedUnits), string(f.RefundedRevenue), string(f.NetRevenue),
			}
		},
	}.stream(c, a.Logger)
}

func (a *api) exportLedger(c echo.Context) error {
	days, err := salesFilter(c)
	if err != nil {
		return err
	}
	end := purchase.FirstIDAt(days.Start(days.LastDay().AddDate(0, 0, 1)))
	return export[purchase.Entry, purchase.EntryID]{
		file:  "ledger.csv",
		start: purchase.FirstIDAt(days.Start(days.From)),
		fetch: func(ctx context.Context, after purchase.EntryID, limit int) ([]purchase.Entry, error) {
			return a.Shop.EntriesBetween(ctx, after, end, limit)
		},
		keyOf: func(e purchase.Entry) purchase.EntryID { return e.ID },
		header: []string{
			"entry_id", "created_at", "kind", "user_id", "currency", "amount", "balance",
			"item_id", "quantity", "refund_of", "campaign_id", "reason", "operation_id", "actor",
		},
		cells: func(e purchase.Entry) []string {
			var refundOf string
			if e.Kind == purchase.KindRefund {
				refundOf = e.RefundOf.String()
			}
			return []string{
				e.ID.String(), e.CreatedAt.In(days.Zone).Format(time.RFC3339Nano), string(e.Kind), sheet.Escape(e.User), sheet.Escape(e.Currency),
				sheet.Number(e.Amount), sheet.Number(e.Balance), sheet.Escape(e.Item), sheet.Number(e.Quantity),
				refundOf, sheet.Escape(e.Campaign), sheet.Escape(e.Reason), e.Operation.String(), sheet.Escape(e.Actor),
			}
		},
	}.stream(c, a.Logger)
}

// salesFilter reads from, to and zone, and allows the other parameters named.
func salesFilter(c echo.Context, others ...string) (metrics.SalesFilter, error) {
	parameters, err := query(c, append([]string{"from", "to", "zone"}, others...)...)
	if err != nil {
		return metrics.SalesFilter{}, err
	}
	from, fromErr := day(parameters, "from")
	to, toErr := day(parameters, "to")
	zone, zoneErr := purchase.LoadZone("zone", parameters.Get("zone"))
	filter := metrics.SalesFilter{Days: metrics.Days{From: from, To: to, Zone: zone}, Item: purchase.ItemID(parameters.Get("item_id"))}
	if filter.Item != "" {
		err = purchase.CheckID("item_id", filter.Item)
	}
	if !to.IsZero() && to.Before(from) {
		err = problem.Invalidf("to is before from")
	}
	if to.IsZero() && parameters.Get("to") != "" { // it would pass for no bound at all
		err = problem.Invalidf("to must be after 0001-01-01")
	}
	return filter, cmp.Or(fromErr, toErr, zoneErr, err)
}

func day(parameters url.Values, name string) (time.Time, error) {
	text := parameters.Get(name)
	parsed, err := time.Parse(time.DateOnly, text)
	if text != "" && (err != nil || parsed.Year() < 1) {
		return parsed, problem.Invalidf("%s must be a day, such as 2027-01-31", name)
	}
	return parsed, nil
}
