package console

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

const (
	refusalsShown = 10
	// A filter that matches more items than this says too little.
	maxFilterItems = 200
)

var kinds = []purchase.Kind{
	purchase.KindPurchase, purchase.KindRefund, purchase.KindCredit, purchase.KindDebit,
	purchase.KindOperation, purchase.KindConsumption, purchase.KindReward,
}

type userPage struct {
	ID        purchase.UserID
	Kinds     []purchase.Kind
	Filtered  bool
	Balances  map[purchase.Currency]purchase.Amount
	Inventory list[line]
	Ledger    list[ledgerRow]
	Mail      list[mailRow]
	Refusals  []purchase.Refusal
}

// userExists goes by the users table, which also has those who were only ever refused.
func (c *console) userExists(ctx context.Context, user purchase.UserID) (exists bool, err error) {
	err = c.Pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM users WHERE user_id = $1) OR EXISTS (SELECT FROM mailbox WHERE user_id = $1)`, user).Scan(&exists)
	return exists, err
}

func (c *console) knownUser(v *visit) (purchase.UserID, error) {
	user, err := idField[purchase.UserID](v)
	if err != nil {
		return "", err
	}
	exists, err := c.userExists(v.Context(), user)
	if err == nil && !exists {
		err = problem.New(problem.NotFound, "the shop has never seen the user %q; ids are case-sensitive", user)
	}
	return user, err
}

func (c *console) user(v *visit) (reply, error) {
	ctx := v.Context()
	id, err := c.knownUser(v)
	if err != nil {
		return reply{}, err
	}
	page := userPage{ID: id, Kinds: kinds, Filtered: v.field("kind")+v.field("item")+v.field("from")+v.field("to") != ""}
	var balancesErr, inventoryErr, ledgerErr, mailErr, refusalsErr error
	filter, filterErr := c.historyFilter(v)
	if filterErr == nil {
		page.Ledger, ledgerErr = readList(v, "ledger", parseEntryID, func(before purchase.EntryID, limit int) ([]ledgerRow, error) {
			return c.ledger(v, id, filter, before, limit)
		}, func(row ledgerRow) purchase.EntryID { return row.ID })
	} else if problem.CodeOf(filterErr) == "" {
		return reply{}, filterErr
	}
	page.Balances, balancesErr = c.Shop.Balances(ctx, id)
	page.Inventory, inventoryErr = readList(v, "inventory", parseID, func(after purchase.ItemID, limit int) ([]line, error) {
		stacks, err := c.Shop.Inventory(ctx, id, after, limit)
		return v.lines(mapped(stacks, func(stack purchase.Stack) purchase.Line {
			return purchase.Line{Asset: purchase.Asset{Item: stack.Item}, Change: purchase.Amount(stack.Quantity)}
		})), err
	}, func(held line) purchase.ItemID { return held.Item })
	page.Mail, mailErr = readList(v, "mail", parseEntryID, func(before notifier.MailID, limit int) ([]mailRow, error) {
		return c.mail(v, id, before, limit)
	}, func(row mailRow) notifier.MailID { return row.ID })
	page.Refusals, refusalsErr = c.Shop.Refusals(ctx, id, refusalsShown)
	return show("user", "User "+string(id), page).refused(filterErr), cmp.Or(balancesErr, inventoryErr, ledgerErr, mailErr, refusalsErr)
}

func (c *console) historyFilter(v *visit) (filter purchase.HistoryFilter, err error) {
	if kind := purchase.Kind(v.field("kind")); kind != "" {
		if filter.Kinds = []purchase.Kind{kind}; !slices.Contains(kinds, kind) {
			return filter, problem.Invalidf("the kind must be one of %q", kinds)
		}
	}
	from, to, err := dayRange(v)
	if filter.From = from; !to.IsZero() {
		filter.Before = to.Add(oneDay)
	}
	text := v.field("item")
	if err != nil || text == "" {
		return filter, err
	}
	if err := checkSearch("the item", text); err != nil {
		return filter, err
	}
	found, err := c.Shop.FindItems(v.Context(), text, "", maxFilterItems+1)
	// A campaign can give an item that is not in the catalogue.
	filter.Items = append(mapped(found, func(l purchase.Listing) purchase.ItemID { return l.ID }), purchase.ItemID(text))
	if len(found) <= maxFilterItems {
		return filter, err
	}
	// A whole id or name can be a part of many others, and has no more to type.
	if filter.Items, err = c.Shop.ItemsCalled(v.Context(), text, maxFilterItems); err == nil && len(filter.Items) == 0 {
		err = problem.Invalidf("over %d items have %q in their id or name; type more of it", maxFilterItems, text)
	}
	return filter, err
}

type ledgerRow struct {
	operation
	Refunded refundState
}

// A refundState is empty for a purchase that has no refund.
type refundState string

const partlyRefunded, refunded refundState = "partly refunded", "refunded"

func refundStateOf(bought *purchase.Operation, refunds []*purchase.Operation) refundState {
	switch {
	case len(refunds) == 0:
		return ""
	case purchase.RemainderOf(bought, refunds).IsNothing():
		return refunded
	default:
		return partlyRefunded
	}
}

func (c *console) ledger(v *visit, user purchase.UserID, filter purchase.HistoryFilter, before purchase.EntryID, limit int) ([]ledgerRow, error) {
	found, err := c.Shop.FindOperations(v.Context(), user, filter, before, limit)
	if err != nil {
		return nil, err
	}
	refunds, err := c.Shop.Refunds(v.Context(), mapped(found, func(o *purchase.Operation) purchase.EntryID { return o.ID })...)
	return mapped(found, func(o *purchase.Operation) ledgerRow {
		return ledgerRow{v.operation(o), refundStateOf(o, refunds[o.ID])}
	}), err
}

type mailRow struct {
	notifier.Mail
	Goods []line
	// DeliveredAt is nil once a receipt's marker has been pruned.
	DeliveredAt *time.Time
}

func (m mailRow) IsReceipt() bool { return m.CampaignID == "" }

// mail asks the outbox when receipts arrived: a receipt's own time is that of its purchase.
func (c *console) mail(v *visit, user purchase.UserID, before notifier.MailID, limit int) ([]mailRow, error) {
	mails, err := c.Campaigns.Mailbox().List(v.Context(), user, notifier.AllMail, before, limit)
	if err != nil || len(mails) == 0 {
		return nil, err
	}
	rows := mapped(mails, func(mail notifier.Mail) mailRow {
		return mailRow{Mail: mail, Goods: v.goods(mail.Reward), DeliveredAt: &mail.CreatedAt}
	})
	events := mapped(mails, func(mail notifier.Mail) outbox.Event { return outbox.Event{ID: mail.ID.String()} })
	effects, err := outbox.Locate(v.Context(), c.Pool, notifier.MailConsumer, events)
	for i, effect := range effects {
		if rows[i].IsReceipt() {
			rows[i].DeliveredAt = effect.AppliedAt
		}
	}
	return rows, err
}
