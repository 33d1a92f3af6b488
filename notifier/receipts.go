// Package notifier tells players what happened: in their mailbox, and by e-mail.
package notifier

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// MailConsumer names the consumer that fills mailboxes, and its dedup markers.
const MailConsumer = "mail"

// DeliverReceipts is the [outbox.Handler] that puts one mail in the buyer's
// mailbox for each purchase and each refund.
func DeliverReceipts(_ context.Context, tx *txretry.Tx, events []outbox.Event) error {
	trades, err := purchase.Trades(events)
	if err != nil {
		return err
	}
	var rows columns.Table
	for i := range trades {
		trade := &trades[i]
		if !trade.HasReceipt {
			continue
		}
		subject, body := receiptText(trade)
		rows.Row().UUID(trade.ID).Time(trade.Time).UUID(trade.PurchaseID).Text(string(trade.User)).Text(subject).Text(body)
	}
	rows.Queue(tx, `
		INSERT INTO mailbox (mail_id, created_at, purchase_id, user_id, subject, body)
		SELECT * FROM unnest($1::uuid[], $2::timestamptz[], $3::uuid[], $4::text[], $5::text[], $6::text[])`)
	return nil
}

func receiptText(trade *purchase.Trade) (subject, body string) {
	var items, taken, given []string
	for _, sale := range trade.Sales {
		if sale.Quantity > 0 {
			items = append(items, fmt.Sprintf("%d × %s", sale.Quantity, sale.Name))
		}
	}
	for _, line := range trade.Lines {
		text := fmt.Sprintf("%d %s", max(line.Change, -line.Change), line.Currency)
		if !line.IsMoney() {
			text += "× " + string(line.Item)
		}
		if line.Change > 0 || line.Change == 0 && trade.IsRefund {
			given = append(given, text)
		} else {
			taken = append(taken, text)
		}
	}
	list := func(parts []string) string { return cmp.Or(strings.Join(parts, ", "), "nothing") }
	if !trade.IsRefund {
		return "Purchase complete", fmt.Sprintf("You bought %s for %s.", list(items), list(taken))
	}
	if len(items) == 0 {
		items = taken
	}
	return "Purchase refunded", fmt.Sprintf("You returned %s and got %s back.", list(items), list(given))
}
