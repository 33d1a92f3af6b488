package purchase

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/purchased/purchased/internal/problem"
)

const maxCartItems = 50

// Buy pays the catalogue's cost for one item or a cart of several, all or nothing.
type Buy []CartItem

// A CartItem is one item of a [Buy].
type CartItem struct {
	Item     ItemID
	Quantity Quantity
	// ExpectedPrice, per unit, and ExpectedVersion, if set, are what the user was shown.
	ExpectedPrice   *Amount
	ExpectedVersion *Version
}

func (c Buy) check() error {
	if len(c) == 0 || len(c) > maxCartItems {
		return problem.Invalidf("items must have from 1 to %d elements", maxCartItems)
	}
	for i, wanted := range c {
		err := cmp.Or(CheckID("item_id", wanted.Item), CheckWhole("quantity", wanted.Quantity, 1),
			checkOptional("expected_price", wanted.ExpectedPrice, 0), checkOptional("expected_version", wanted.ExpectedVersion, 1))
		if err != nil && len(c) > 1 {
			return problem.Invalidf("items.%d.%v", i, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c Buy) meaning() string {
	parts := make([]string, len(c))
	for i, wanted := range c {
		expected := Amount(-1)
		if wanted.ExpectedPrice != nil {
			expected = *wanted.ExpectedPrice
		}
		parts[i] = fmt.Sprintf("buy %q %d %d", wanted.Item, wanted.Quantity, expected)
		if wanted.ExpectedVersion != nil {
			parts[i] += fmt.Sprintf(" version %d", *wanted.ExpectedVersion)
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

func (c Buy) items() []ItemID {
	ids := make([]ItemID, len(c))
	for i, wanted := range c {
		ids[i] = wanted.Item
	}
	return ids
}

func (c Buy) needs(n *needs) {
	for _, wanted := range c {
		if item := n.book.terms.items[wanted.Item]; item != nil {
			n.sale(item.ID)
			n.lines(item.takes)
			n.lines(item.gives)
		}
	}
}

func (c Buy) propose(b *book, user UserID) (*Operation, *problem.Error) {
	if refusal := b.terms.requireItems(c.items()); refusal != nil {
		return nil, refusal
	}
	purchase := &Operation{Kind: KindPurchase}
	for _, wanted := range c {
		if refusal := wanted.refuseTerms(b); refusal != nil {
			return nil, refusal
		}
		// An item that a cart names twice counts once against its limits, with both quantities.
		if i := slices.IndexFunc(purchase.Sales, func(sale Sale) bool { return sale.Item == wanted.Item }); i >= 0 {
			purchase.Sales[i].Quantity += wanted.Quantity
		} else {
			purchase.Sales = append(purchase.Sales, Sale{Item: wanted.Item, Quantity: wanted.Quantity})
		}
	}
	costs := make([][]Line, len(purchase.Sales))
	for i, sale := range purchase.Sales {
		item := b.terms.items[sale.Item]
		if refusal := refusePastLimits(b, user, item, sale.Quantity); refusal != nil {
			return nil, refusal
		}
		costs[i] = scaled(item.takes, sale.Quantity)
		purchase.Lines = append(purchase.Lines, scaled(item.gives, sale.Quantity)...)
	}
	payments, refusal := b.spend(user, costs...)
	for i, payment := range payments {
		purchase.Sales[i].Paid = moneyIn(payment)
		purchase.Lines = append(purchase.Lines, negated(payment)...)
	}
	return purchase, refusal
}

func (c CartItem) refuseTerms(b *book) *problem.Error {
	const advice = "show the new price and ask again with a new key"
	var refusal *problem.Error
	switch item := b.terms.items[c.Item]; {
	case !item.onSale(b.now):
		refusal = problem.New(problem.NotOnSale, "%q is not on sale now", c.Item)
	case c.ExpectedVersion != nil && *c.ExpectedVersion != item.Version:
		refusal = problem.New(problem.PriceChanged, "%q is at version %d, not %d; %s", c.Item, item.Version, *c.ExpectedVersion, advice)
	case c.ExpectedPrice != nil && item.Price == nil:
		refusal = problem.New(problem.PriceChanged, "%q has a cost in place of a price, so send expected_version; %s", c.Item, advice)
	case c.ExpectedPrice != nil && *c.ExpectedPrice != *item.Price:
		refusal = problem.New(problem.PriceChanged, "%q costs %d %s, not %d; %s", c.Item, *item.Price, *item.Currency, *c.ExpectedPrice, advice)
	default:
		return nil
	}
	return refusal.With(map[string]any{"item_id": c.Item})
}

func refusePastLimits(b *book, user UserID, item *Item, quantity Quantity) *problem.Error {
	count, stock := b.account(user, Asset{Item: item.ID}).purchaseCount, b.stocks[item.ID]
	var refusal *problem.Error
	switch bought := count.inPeriod(item.LimitResets, b.now); {
	case item.Stock != nil && quantity > *item.Stock-stock.sold-stock.added:
		refusal = problem.New(problem.SoldOut, "%d of %q asked for, %d left", quantity, item.ID, *item.Stock-stock.sold-stock.added)
	case item.PerUserLimit != nil && bought+quantity > *item.PerUserLimit:
		refusal = problem.New(problem.LimitReached, "a user may buy %d of %q, and this one has bought %d", *item.PerUserLimit, item.ID, bought)
	case count.bought+quantity > MaxWhole:
		refusal = inventoryLimit(item.ID)
	default:
		return nil
	}
	return refusal.With(map[string]any{"item_id": item.ID})
}

func moneyIn(lines []Line) map[Currency]Amount {
	money := make(map[Currency]Amount, len(lines))
	for _, line := range lines {
		if line.IsMoney() {
			money[line.Currency] += line.Change
		}
	}
	return money
}
