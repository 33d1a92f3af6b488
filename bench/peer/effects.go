package main

import "fmt"

// A sale is the job or message that carries a purchase to its effects.
type sale struct {
	Receipt  receipt `json:"receipt"`
	ItemName string  `json:"item_name"`
}

// Kind names the job to River.
func (sale) Kind() string { return "sale" }

// Each effect is one statement, which does nothing the second time.
const (
	mailSQL = `
INSERT INTO mailbox (mail_id, purchase_id, created_at, user_id, subject, body) VALUES ($1, $1, $2, $3, 'Purchase complete', $4)
ON CONFLICT DO NOTHING`

	mailAndCountSQL = `WITH fresh AS (` + mailSQL + ` RETURNING 1)` + countFreshSQL

	markAndCountSQL = `
WITH fresh AS (INSERT INTO outbox_handled (event_id, consumer) VALUES ($3, $4) ON CONFLICT DO NOTHING RETURNING $1::uuid)` + countFreshSQL

	countFreshSQL = `
INSERT INTO sales_daily AS counter (day, item_id, currency, units, revenue, purchases, refunds, refunded_units, refunded_revenue)
SELECT ($2::timestamptz AT TIME ZONE 'UTC')::date, $5::text, $6::text, $7::bigint, $8::bigint, 1, 0, 0, 0 FROM fresh
ON CONFLICT (item_id, day, currency) DO UPDATE
SET purchases = counter.purchases + 1, units = counter.units + excluded.units, revenue = counter.revenue + excluded.revenue`
)

func (s sale) mail() (statement string, arguments []any) {
	r := s.Receipt
	return mailSQL, []any{r.ID, r.CreatedAt, r.User, fmt.Sprintf("You bought %d × %s for %d %s.", r.Quantity, s.ItemName, r.Total, r.Currency)}
}

func (s sale) count() (statement string, arguments []any) {
	r := s.Receipt
	return markAndCountSQL, []any{r.ID, r.CreatedAt, r.ID.String(), "sales", r.Item, r.Currency, r.Quantity, r.Total}
}

// mailAndCount needs no marker: the mail is one.
func (s sale) mailAndCount() (statement string, arguments []any) {
	r := s.Receipt
	_, arguments = s.mail()
	return mailAndCountSQL, append(arguments, r.Item, r.Currency, r.Quantity, r.Total)
}
