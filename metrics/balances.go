package metrics

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/purchase"
)

// A BalanceKey is a place in the order of [ReadBalances]. The zero key is the start.
type BalanceKey struct {
	Day      string            `json:"day"` // YYYY-MM-DD
	Currency purchase.Currency `json:"currency"`
}

// A DayBalance is how much of a currency all users held, and how that changed in a day.
type DayBalance struct {
	BalanceKey
	Opening purchase.Sum `json:"opening"`
	Issued  purchase.Sum `json:"issued"` // all that arrived in wallets, refunds included
	Spent   purchase.Sum `json:"spent"`  // all that left them
	Closing purchase.Sum `json:"closing"`
}

// Day 0 is all that came before the first. Each currency has a line for every day from its first movement on.
const balancesSQL = `
WITH moved AS (
    SELECT width_bucket(at, $2::timestamptz[]) AS day, currency, sum(issued) AS issued, sum(spent) AS spent
    FROM money_flows WHERE at < $3 GROUP BY 1, 2),
line AS (
    SELECT day, currency, sum(issued) AS issued, sum(spent) AS spent,
           sum(sum(issued - spent)) OVER (PARTITION BY currency ORDER BY day) AS closing
    FROM (TABLE moved UNION ALL SELECT generate_series(min(day), cardinality($2)), currency, 0, 0 FROM moved GROUP BY currency) filled
    GROUP BY day, currency)
SELECT to_char($1::date + day - 1, 'YYYY-MM-DD'), currency, (closing - issued + spent)::text, issued::text, spent::text, closing::text
FROM line WHERE day > 1 OR day = 1 AND currency > $4 ORDER BY day, currency LIMIT $5`

// ReadBalances returns up to limit lines that follow after, in order of day and
// currency, and no further than today.
func ReadBalances(ctx context.Context, pool *pgxpool.Pool, days Days, after BalanceKey, limit int) (_ []DayBalance, err error) {
	if after.Day != "" {
		if days.From, err = time.Parse(time.DateOnly, after.Day); err != nil {
			return nil, err
		}
	}
	if err := catchUp(ctx, pool); err != nil {
		return nil, err
	}
	var first, last time.Time
	if err := pool.QueryRow(ctx, `SELECT coalesce(min(at), now()), greatest(max(at), now()) FROM money_flows`).Scan(&first, &last); err != nil {
		return nil, err
	}
	listed := days.calendar(first, last)
	if len(listed.starts) == 0 {
		return nil, nil
	}
	shown := min(len(listed.starts), limit+1) // each day has a line, but for the one that after ends
	rows, _ := pool.Query(ctx, balancesSQL, listed.first, listed.starts[:shown], listed.endOf(shown-1), after.Currency, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[DayBalance])
}
