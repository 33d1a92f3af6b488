package purchase

import (
	"time"

	"github.com/purchased/purchased/internal/problem"
)

// The rules read a book and propose an entry, or refuse. They change nothing:
// book.post applies the entry, and holds every balance and holding in range.

func (c Buy) decide(b *book, user UserID) (Entry, *problem.Error) {
	item, found := b.items[c.Item]
	if !found {
		return Entry{}, unknownItem(c.Item)
	}
	bought := b.holdings[holdingKey{user, c.Item}].bought
	switch {
	case !item.onSale(b.now):
		return Entry{}, problem.New(problem.NotOnSale, "%q is not on sale now", c.Item)
	case c.ExpectedPrice != nil && *c.ExpectedPrice != item.Price:
		return Entry{}, problem.New(problem.PriceChanged, "%q costs %d %s, not %d; show the new price and ask again with a new key",
			c.Item, item.Price, item.Currency, *c.ExpectedPrice)
	case item.Stock != nil && c.Quantity > item.remaining:
		return Entry{}, problem.New(problem.SoldOut, "%d of %q asked for, %d left", c.Quantity, c.Item, item.remaining)
	case item.PerUserLimit != nil && bought+c.Quantity > *item.PerUserLimit:
		return Entry{}, problem.New(problem.LimitReached, "a user may buy %d of %q, and this one has bought %d", *item.PerUserLimit, c.Item, bought)
	case item.Price > MaxWhole/Amount(c.Quantity):
		return Entry{}, problem.New(problem.InsufficientFunds, "%d of %q cost more than any wallet can hold", c.Quantity, c.Item)
	}
	return Entry{Kind: KindPurchase, Currency: item.Currency, Amount: -item.Price * Amount(c.Quantity), Item: c.Item, Quantity: c.Quantity}, nil
}

func (i *Item) onSale(now time.Time) bool {
	return i.Active && (i.SaleStartsAt == nil || !now.Before(*i.SaleStartsAt)) && (i.SaleEndsAt == nil || now.Before(*i.SaleEndsAt))
}

func (c Credit) decide(*book, UserID) (Entry, *problem.Error) {
	return Entry{Kind: KindCredit, Currency: c.Currency, Amount: c.Amount, Reason: c.Reason}, nil
}

func (c Debit) decide(*book, UserID) (Entry, *problem.Error) {
	return Entry{Kind: KindDebit, Currency: c.Currency, Amount: -c.Amount, Reason: c.Reason}, nil
}

func (c Consume) decide(*book, UserID) (Entry, *problem.Error) {
	return Entry{Kind: KindConsumption, Item: c.Item, Quantity: -c.Quantity}, nil
}

func (c Refund) decide(b *book, user UserID) (Entry, *problem.Error) {
	paid := c.purchase
	if b.refunded[paid.ID] {
		return Entry{}, problem.New(problem.AlreadyRefunded, "this purchase has been refunded already")
	}
	if held := b.holdings[holdingKey{user, paid.Item}].quantity; held < paid.Quantity {
		return Entry{}, problem.New(problem.GoodsConsumed, "the refund takes back %d of %q, and the user has %d left; send a credit instead",
			paid.Quantity, paid.Item, held)
	}
	return Entry{
		Kind: KindRefund, Currency: paid.Currency, Amount: -paid.Amount, Item: paid.Item, Quantity: -paid.Quantity,
		RefundOf: paid.ID, Reason: c.reason,
	}, nil
}

// admit refuses an entry that would take a balance or a holding out of range.
func (b *book) admit(entry Entry) *problem.Error {
	balance := b.wallets[walletKey{entry.User, entry.Currency}].balance
	held := b.holdings[holdingKey{entry.User, entry.Item}]
	switch {
	case balance+entry.Amount < 0:
		return problem.New(problem.InsufficientFunds, "this takes %d %s, and the user has %d", -entry.Amount, entry.Currency, balance)
	case balance+entry.Amount > MaxWhole:
		return problem.New(problem.BalanceLimit, "the user has %d %s, and a balance cannot pass %d", balance, entry.Currency, int64(MaxWhole))
	case held.quantity+entry.Quantity < 0:
		return problem.New(problem.InsufficientItems, "this takes %d of %q, and the user has %d", -entry.Quantity, entry.Item, held.quantity)
	case held.quantity+entry.Quantity > MaxWhole, entry.IsTrade() && held.bought+entry.Quantity > MaxWhole:
		return problem.New(problem.InventoryLimit, "a user cannot hold or buy more than %d of %q", int64(MaxWhole), entry.Item)
	}
	return nil
}
