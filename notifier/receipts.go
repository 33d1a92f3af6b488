// Package notifier tells players what happened: in their mailbox, of which it is
// the only writer, and by e-mail.
package notifier

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// MailConsumer names the consumer that fills mailboxes, and its dedup markers.
const MailConsumer = "mail"

// DeliverReceipts is the [outbox.Handler] that puts one mail in the buyer's
// mailbox for each purchase and each refund that has a receipt.
func (t *Templates) DeliverReceipts(ctx context.Context, tx *txretry.Tx, events []outbox.Event) error {
	trades, err := purchase.Trades(events)
	if err != nil || len(trades) == 0 {
		return err
	}
	locales, err := localesOf(ctx, tx, trades)
	if err != nil {
		return err
	}
	var rows columns.Table
	known := knownTexts{}
	for i := range trades {
		trade := &trades[i]
		if !trade.HasReceipt {
			continue
		}
		text, err := known.word(t.of(locales[trade.User]), receiptOf(trade))
		if err != nil {
			return err
		}
		rows.Row().UUID(trade.ID).Time(trade.Time).UUID(trade.PurchaseID).Text(string(trade.User)).Text(text.subject).Text(text.body)
	}
	// The dedup markers stop a second copy. If one is lost, the primary key stops a
	// copy of a new mail, and the condition stops one of a mail that was read or deleted.
	rows.Queue(tx, `
		INSERT INTO mailbox (mail_id, created_at, purchase_id, user_id, subject, body)
		SELECT * FROM unnest($1::uuid[], $2::timestamptz[], $3::uuid[], $4::text[], $5::text[], $6::text[]) AS mail (mail_id, created_at, purchase_id, user_id)
		WHERE (SELECT true FROM mailbox_filed f WHERE f.user_id = mail.user_id AND f.mail_id = mail.mail_id) IS NULL`)
	return nil
}

func localesOf(ctx context.Context, tx *txretry.Tx, trades []purchase.Trade) (map[purchase.UserID]Locale, error) {
	users := make([]string, len(trades))
	for i := range trades {
		users[i] = string(trades[i].User)
	}
	var (
		user    purchase.UserID
		locale  Locale
		locales = map[purchase.UserID]Locale{}
	)
	rows, _ := tx.Query(ctx, `SELECT user_id, locale FROM locales WHERE user_id = ANY($1)`, users)
	_, err := pgx.ForEachRow(rows, []any{&user, &locale}, func() error {
		locales[user] = locale
		return nil
	})
	return locales, err
}

// receiptOf names what was bought as the catalogue did. A refund in part has no
// whole item to name, so it lists what it took back.
func receiptOf(trade *purchase.Trade) *Receipt {
	receipt := &Receipt{PurchaseID: trade.PurchaseID, User: trade.User, Time: trade.Time, IsRefund: trade.IsRefund}
	for _, sale := range trade.Sales {
		if sale.Quantity > 0 {
			receipt.Goods = append(receipt.Goods, Part{ID: string(sale.Item), Name: sale.Name, Amount: int64(sale.Quantity)})
		}
	}
	inPart := receipt.Goods == nil
	for _, line := range trade.Lines {
		id := string(line.Currency) + string(line.Item)
		part := Part{ID: id, Name: id, Amount: int64(max(line.Change, -line.Change)), IsCurrency: line.IsMoney()}
		switch {
		case line.Change == 0, line.Change > 0 == trade.IsRefund:
			receipt.Payment = append(receipt.Payment, part)
		case inPart:
			receipt.Goods = append(receipt.Goods, part)
		}
	}
	return receipt
}

func (t *Templates) email(locale Locale, event outbox.Event) (text mailText, err error) {
	trades, err := purchase.Trades([]outbox.Event{event})
	if err != nil || len(trades) == 0 {
		return text, errors.Join(errors.New("the event has no receipt"), err)
	}
	set, receipt := t.of(locale).set, receiptOf(&trades[0])
	text, err = word(set, receipt)
	footer, footerErr := execute(set, footerTemplate, receipt)
	return mailText{text.subject, text.body + "\n\n" + footer + "\n"}, errors.Join(err, footerErr)
}
