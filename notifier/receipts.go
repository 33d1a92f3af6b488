// Package notifier tells players what happened: in their mailbox, and by e-mail.
package notifier

import (
	"context"
	"fmt"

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
		subject, body := receiptText(trade)
		rows.Row().UUID(trade.ID).Time(trade.Time).UUID(trade.PurchaseID).Text(string(trade.User)).Text(subject).Text(body)
	}
	rows.Queue(tx, `
		INSERT INTO mailbox (mail_id, created_at, purchase_id, user_id, subject, body)
		SELECT * FROM unnest($1::uuid[], $2::timestamptz[], $3::uuid[], $4::text[], $5::text[], $6::text[])`)
	return nil
}

func receiptText(trade *purchase.TradeEvent) (subject, body string) {
	if trade.IsRefund {
		return "Purchase refunded", fmt.Sprintf("You returned %d × %s and got %d %s back.", trade.Quantity, trade.ItemName, trade.Total, trade.Currency)
	}
	return "Purchase complete", fmt.Sprintf("You bought %d × %s for %d %s.", trade.Quantity, trade.ItemName, trade.Total, trade.Currency)
}
