package purchase

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/purchased/purchased/internal/problem"
)

// Exchange takes some goods and gives others: crafting, a quest's reward, a
// conversion. Its items must be in the catalogue. It counts against neither stock nor limits.
type Exchange struct {
	Take, Give Goods
	Reason     string // may be empty
}

func (c Exchange) check() error {
	if c.Take.Len()+c.Give.Len() == 0 {
		return problem.Invalidf("take or give must name a currency or an item")
	}
	return cmp.Or(c.Take.Check("take"), c.Give.Check("give"), checkOptionalReason(c.Reason))
}

func (c Exchange) meaning() string {
	return fmt.Sprintf("exchange %s for %s %q", c.Take.meaning(), c.Give.meaning(), c.Reason)
}
func (c Exchange) items() []ItemID { return append(c.Take.itemIDs(), c.Give.itemIDs()...) }
func (c Exchange) needs(n *needs)  { n.lines(append(c.Take.Lines(), c.Give.Lines()...)) }

func (c Exchange) propose(b *book, user UserID) (*Operation, *problem.Error) {
	if refusal := b.terms.requireItems(c.items()); refusal != nil {
		return nil, refusal
	}
	return b.exchange(KindOperation, user, c.Take.Lines(), c.Give.Lines(), c.Reason)
}

// exchange is the rule that all the commands of this file share.
func (b *book) exchange(kind Kind, user UserID, take, give []Line, reason string) (*Operation, *problem.Error) {
	if refusal := b.terms.currencies.refuse(take, give); refusal != nil {
		return nil, refusal
	}
	payments, refusal := b.spend(user, take)
	return &Operation{Kind: kind, Lines: append(negated(slices.Concat(payments...)), give...), Reason: reason}, refusal
}

// Credit adds money.
type Credit struct {
	Currency Currency
	Amount   Amount
	Reason   string // may be empty
}

func (c Credit) check() error {
	return cmp.Or(CheckID("currency", c.Currency), CheckWhole("amount", c.Amount, 1), checkOptionalReason(c.Reason))
}

func (c Credit) meaning() string {
	return fmt.Sprintf("credit %q %d %q", c.Currency, c.Amount, c.Reason)
}
func (c Credit) lines() []Line  { return []Line{{Asset: Asset{Currency: c.Currency}, Change: c.Amount}} }
func (Credit) items() []ItemID  { return nil }
func (c Credit) needs(n *needs) { n.lines(c.lines()) }

func (c Credit) propose(b *book, user UserID) (*Operation, *problem.Error) {
	return b.exchange(KindCredit, user, nil, c.lines(), c.Reason)
}

// Debit takes money away. It needs a reason.
type Debit Credit

func (c Debit) check() error {
	return cmp.Or(Credit(c).check(), CheckText("reason", c.Reason, maxReasonBytes))
}
func (c Debit) meaning() string { return fmt.Sprintf("debit %q %d %q", c.Currency, c.Amount, c.Reason) }
func (Debit) items() []ItemID   { return nil }
func (c Debit) needs(n *needs)  { Credit(c).needs(n) }

func (c Debit) propose(b *book, user UserID) (*Operation, *problem.Error) {
	return b.exchange(KindDebit, user, Credit(c).lines(), nil, c.Reason)
}

// Consume uses goods up. A campaign may have given them, so they need not be in the catalogue.
type Consume struct {
	Item     ItemID
	Quantity Quantity
}

func (c Consume) check() error {
	return cmp.Or(CheckID("item_id", c.Item), CheckWhole("quantity", c.Quantity, 1))
}
func (c Consume) meaning() string { return fmt.Sprintf("consume %q %d", c.Item, c.Quantity) }
func (Consume) items() []ItemID   { return nil }
func (c Consume) needs(n *needs)  { n.account(Asset{Item: c.Item}) }

func (c Consume) propose(b *book, user UserID) (*Operation, *problem.Error) {
	return b.exchange(KindConsumption, user, []Line{{Asset: Asset{Item: c.Item}, Change: Amount(c.Quantity)}}, nil, "")
}
