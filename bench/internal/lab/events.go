package lab

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

// PurchaseEvents makes the events that the shop would write for n purchases.
func PurchaseEvents(n int, buyer func() string) []outbox.Event {
	const items, price = 1000, 10
	now := time.Now()
	ids, events := purchase.NewIDSeries(now), make([]outbox.Event, n)
	for i := range events {
		item := purchase.ItemID("item" + strconv.Itoa(rand.IntN(items)))
		bought := purchase.Operation{
			ID: ids.Next(), Kind: purchase.KindPurchase, User: purchase.UserID(buyer()), Sequence: int64(i + 1), CreatedAt: now,
			Sales: []purchase.Sale{{Item: item, Quantity: 1, Paid: map[purchase.Currency]purchase.Amount{"gold": price}}},
			Lines: []purchase.Line{
				{Asset: purchase.Asset{Currency: "gold"}, Change: -price, Balance: new(purchase.Amount(items * price))},
				{Asset: purchase.Asset{Item: item}, Change: 1, Balance: new(purchase.Amount(1))},
			},
		}
		events[i] = bought.Event(nil)
	}
	return events
}

// Preload appends the events of n purchases to the outbox.
func (d *Database) Preload(ctx context.Context, n int, buyer func() string) error {
	const chunk = 1000
	for ; n > 0; n -= chunk {
		err := pgx.BeginFunc(ctx, d, func(tx pgx.Tx) error { return outbox.AppendTx(ctx, tx, PurchaseEvents(min(n, chunk), buyer)...) })
		if err != nil {
			return err
		}
	}
	return nil
}

// EnterWaiting gives each preloaded event a ledger entry, without which consumers would drop it as foreign.
func (d *Database) EnterWaiting(ctx context.Context) error {
	_, err := d.Exec(ctx, `
		INSERT INTO ledger (entry_id, seq, created_at, amount, balance, quantity, kind, attempts, user_id, currency, item_id, campaign_id, reason, trace_id, actor)
		SELECT event_id::uuid, seq, occurred_at, -10, 0, 1, 'purchase', 1, aggregate, 'gold', data::jsonb ->> 'item_id', '', '', '', 'service' FROM outbox_events`)
	return err
}

// AppendDead appends events as dead letters.
func (d *Database) AppendDead(ctx context.Context, events ...outbox.Event) error {
	ids := make([]string, len(events))
	for i, event := range events {
		ids[i] = event.ID
	}
	return pgx.BeginFunc(ctx, d, func(tx pgx.Tx) error {
		if err := outbox.AppendTx(ctx, tx, events...); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `
			UPDATE outbox_events SET status = 'DEAD', due_at = NULL, dead_at = now(), attempts = 10, last_error = 'made by the benchmark'
			WHERE event_id = ANY($1)`, ids)
		return err
	})
}
