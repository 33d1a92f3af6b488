package metrics_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/migrations"
	"github.com/purchased/purchased/purchase"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A movement is a credit or, with an item, a plain purchase.
type movement struct {
	at       time.Time
	item     purchase.ItemID
	currency purchase.Currency
	amount   int64
}

// oldShop has a ledger of format 1, over the days on which New York left summer time in 2025.
func oldShop(t *testing.T) (*pgxpool.Pool, []movement) {
	pool, err := database.Open(t.Context(), testenv.DatabaseURL(t), 4)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, migrations.Apply(t.Context(), pool))
	random, at := rand.New(rand.NewPCG(7, 0)), time.Date(2025, 10, 30, 0, 0, 0, 0, time.UTC)
	history := make([]movement, 300)
	for i := range history {
		if at = at.Add(time.Duration(1+random.IntN(50)) * time.Minute); i == 250 {
			at = at.AddDate(0, 0, 3) // quiet days
		}
		m, kind := movement{at, "", []purchase.Currency{"gold", "gems"}[min(i/100, random.IntN(2))], 100}, "credit"
		if random.IntN(3) > 0 {
			m.item, m.amount, kind = purchase.ItemID(fmt.Sprint("item", random.IntN(5))), -random.Int64N(9), "purchase"
		}
		history[i] = m
		_, err := pool.Exec(t.Context(), `
			INSERT INTO ledger (entry_id, created_at, kind, item_id, currency, amount, quantity, balance, seq, attempts, user_id, campaign_id, reason, trace_id, actor)
			VALUES ($1, $2, $3::text::entry_kind, $4, $5, $6, ($4 <> '')::int, 0, 1, 1, 'ann', '', '', '', '')`,
			purchase.FirstIDAt(at), at, kind, m.item, m.currency, m.amount)
		require.NoError(t, err)
	}
	_, err = pool.Exec(t.Context(), `INSERT INTO feed VALUES (0, $1, $2)`, purchase.FirstIDAt(history[0].at), purchase.FirstIDAt(at))
	require.NoError(t, err)
	return pool, history
}

func readAll[T, K any](t *testing.T, limit int, keyOf func(T) K, read func(K, int) ([]T, error)) (all []T) {
	for after := *new(K); ; after = keyOf(all[len(all)-1]) {
		page, err := read(after, limit)
		require.NoError(t, err)
		if all = append(all, page...); len(page) < limit {
			return all
		}
	}
}

func sum(number int64) purchase.Sum { return purchase.Sum(strconv.FormatInt(number, 10)) }

func TestReportsInAZoneEqualTheLedger(t *testing.T) {
	t.Parallel()
	pool, history := oldShop(t)
	var rivals sync.WaitGroup
	for range 3 {
		rivals.Go(func() {
			_, err := metrics.RollUp(t.Context(), pool)
			assert.NoError(t, err)
		})
	}
	defer rivals.Wait()
	for _, name := range []string{"America/New_York", "Asia/Kathmandu", "Pacific/Kiritimati"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		days := metrics.Days{From: time.Date(2025, 10, 31, 0, 0, 0, 0, time.UTC), To: time.Date(2025, 11, 8, 0, 0, 0, 0, time.UTC), Zone: zone}
		balances, sales := naiveReports(history, days)
		for _, limit := range []int{3, 1000} {
			assert.Equal(t, balances, readAll(t, limit, func(b metrics.DayBalance) metrics.BalanceKey { return b.BalanceKey },
				func(after metrics.BalanceKey, limit int) ([]metrics.DayBalance, error) {
					return metrics.ReadBalances(t.Context(), pool, days, after, limit)
				}), name)
			for _, item := range []purchase.ItemID{"", "item2"} {
				got := map[metrics.SalesKey][2]purchase.Sum{}
				lines := readAll(t, limit, metrics.ItemFigures.Key, func(after metrics.SalesKey, limit int) ([]metrics.ItemFigures, error) {
					return metrics.ReadItemSales(t.Context(), pool, metrics.SalesFilter{Days: days, Item: item}, after, limit)
				})
				for _, line := range lines {
					got[line.Key()] = [2]purchase.Sum{sum(line.Purchases), line.Revenue}
				}
				want := maps.Clone(sales)
				maps.DeleteFunc(want, func(key metrics.SalesKey, _ [2]purchase.Sum) bool { return key.Item != cmp.Or(item, key.Item) })
				assert.Equal(t, want, got, name)
				assert.Len(t, lines, len(want), name)
				assert.True(t, slices.IsSortedFunc(lines, func(a, b metrics.ItemFigures) int {
					return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Item, b.Item), cmp.Compare(a.Currency, b.Currency))
				}))
			}
		}
	}
}

func naiveReports(history []movement, days metrics.Days) (balances []metrics.DayBalance, sales map[metrics.SalesKey][2]purchase.Sum) {
	sales = map[metrics.SalesKey][2]purchase.Sum{}
	for date := days.From; !date.After(days.To); date = date.AddDate(0, 0, 1) {
		day := date.Format(time.DateOnly)
		for _, currency := range []purchase.Currency{"gems", "gold"} {
			var opening, issued, spent int64
			exists, counts, revenue := false, map[purchase.ItemID]int64{}, map[purchase.ItemID]int64{}
			for _, m := range history {
				switch on := m.at.In(days.Zone).Format(time.DateOnly); {
				case m.currency != currency || on > day:
					continue
				case on < day:
					opening += m.amount
				case m.item == "":
					issued += m.amount
				default:
					spent, counts[m.item], revenue[m.item] = spent-m.amount, counts[m.item]+1, revenue[m.item]-m.amount
					sales[metrics.SalesKey{Day: day, Item: m.item, Currency: currency}] = [2]purchase.Sum{sum(counts[m.item]), sum(revenue[m.item])}
				}
				exists = exists || m.amount != 0
			}
			if exists {
				balances = append(balances, metrics.DayBalance{
					BalanceKey: metrics.BalanceKey{Day: day, Currency: currency},
					Opening:    sum(opening), Issued: sum(issued), Spent: sum(spent), Closing: sum(opening + issued - spent),
				})
			}
		}
	}
	return balances, sales
}
