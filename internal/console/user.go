package console

import (
	"cmp"
	"net/http"

	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/purchase"
)

type userPage struct {
	ID        purchase.UserID
	Balances  map[purchase.Currency]purchase.Amount
	Inventory list[purchase.Stack]
	Ledger    list[purchase.Entry]
	Mail      list[notifier.Mail]
}

func (c *console) user(r *http.Request) (reply, error) {
	ctx := r.Context()
	id, err := parseID[purchase.UserID]("id", r.Form.Get("id"))
	if err != nil {
		return reply{}, err
	}
	page := userPage{ID: id}
	if page.Balances, err = c.Shop.Balances(ctx, id); err != nil {
		return reply{}, err
	}
	var inventoryErr, ledgerErr, mailErr error
	page.Inventory, inventoryErr = readList(r, "inventory", parseID, func(after purchase.ItemID, limit int) ([]purchase.Stack, error) {
		return c.Shop.Inventory(ctx, id, after, limit)
	}, func(stack purchase.Stack) purchase.ItemID { return stack.Item })
	page.Ledger, ledgerErr = readList(r, "ledger", parseEntryID, func(before purchase.EntryID, limit int) ([]purchase.Entry, error) {
		return c.Shop.Ledger(ctx, id, before, limit)
	}, func(entry purchase.Entry) purchase.EntryID { return entry.ID })
	page.Mail, mailErr = readList(r, "mail", parseEntryID, func(before notifier.MailID, limit int) ([]notifier.Mail, error) {
		return c.Campaigns.Mailbox().List(ctx, id, notifier.AllMail, before, limit)
	}, func(mail notifier.Mail) notifier.MailID { return mail.ID })
	return show("user", "User "+string(id), page), cmp.Or(inventoryErr, ledgerErr, mailErr)
}
