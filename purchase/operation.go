package purchase

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// Kind says why money or goods moved.
type Kind string

// The kinds of operation. KindOperation is that of an [Exchange].
const (
	KindPurchase    Kind = "purchase"
	KindRefund      Kind = "refund"
	KindCredit      Kind = "credit"
	KindDebit       Kind = "debit"
	KindConsumption Kind = "consumption"
	KindReward      Kind = "reward"
	KindOperation   Kind = "operation"
)

// An Operation is a change to one user's holdings, whose lines happened together.
type Operation struct {
	ID   EntryID `json:"operation_id"`
	Kind Kind    `json:"kind"`
	User UserID  `json:"user_id"`
	// Lines has money before items, and what left the user before what arrived.
	Lines []Line `json:"lines"`
	// Sequence rises with each operation of the user, not always by one.
	Sequence  int64     `json:"sequence"`
	Actor     Actor     `json:"actor,omitzero"`
	Reason    string    `json:"reason,omitzero"`
	CreatedAt time.Time `json:"created_at"`

	// Sales is what a purchase bought, or a refund reversed.
	Sales []Sale `json:"-"`
	// NoReceipt says that none of the items sold had a receipt at the time.
	NoReceipt bool       `json:"-"`
	RefundOf  EntryID    `json:"-"`
	Campaign  CampaignID `json:"-"`
	// Attempts is which attempt of its transaction committed.
	Attempts int    `json:"-"`
	TraceID  string `json:"-"`
}

// IsTrade holds for purchases and refunds, which count against stock and limits.
func (o *Operation) IsTrade() bool { return o.Kind == KindPurchase || o.Kind == KindRefund }

// PurchaseID is a purchase's own id, or that of the purchase that a refund reverses.
func (o *Operation) PurchaseID() EntryID { return cmp.Or(o.RefundOf, o.ID) }

// A Sale is one item's part in a purchase or a refund. Its figures are not negative.
type Sale struct {
	Item ItemID `json:"item_id"`
	// Name is set in events only.
	Name string `json:"item_name,omitzero"`
	// Quantity in a refund is 0 until all of the purchase is reversed.
	Quantity Quantity `json:"quantity"`
	// Paid is the money, by the balance that it came from.
	Paid map[Currency]Amount `json:"paid"`
}

// An Asset is a currency or an item: exactly one of the two is set.
type Asset struct {
	Currency Currency `json:"currency,omitzero"`
	Item     ItemID   `json:"item_id,omitzero"`
}

// IsMoney holds for a currency.
func (a Asset) IsMoney() bool { return a.Currency != "" }

// count words an amount of the asset, for a refusal's detail.
func (a Asset) count(amount Amount) string {
	digits := strconv.FormatInt(int64(amount), 10)
	if a.IsMoney() {
		return digits + " " + string(a.Currency)
	}
	return digits + " of " + strconv.Quote(string(a.Item))
}

// A Line changes how much a user has of one asset.
type Line struct {
	Asset
	// Change is negative for what left the user.
	Change Amount `json:"change"`
	// Balance is what the user had afterwards. Format 1 did not record it for items.
	Balance *Amount `json:"balance"`
}

// tooMuch stands for any amount past MaxWhole, so that totals cannot overflow.
const tooMuch = MaxWhole + 1

// scaled returns the lines times factor. Their changes must not be negative.
func scaled(lines []Line, factor Quantity) []Line {
	lines = slices.Clone(lines)
	for i, line := range lines {
		if lines[i].Change = tooMuch; line.Change <= MaxWhole/Amount(factor) {
			lines[i].Change = line.Change * Amount(factor)
		}
	}
	return lines
}

func negated(lines []Line) []Line {
	opposite := make([]Line, len(lines))
	for i, line := range lines {
		opposite[i] = Line{Asset: line.Asset, Change: -line.Change}
	}
	return opposite
}

// mergeLines puts lines in an operation's order, and adds up those that move one
// asset the same way. What is taken is never set off against what is given.
func mergeLines(lines []Line) []Line {
	rank := func(line Line) (rank int) {
		if !line.IsMoney() {
			rank += 2
		}
		if line.Change > 0 {
			rank++
		}
		return rank
	}
	order := func(a, b Line) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Currency, b.Currency), cmp.Compare(a.Item, b.Item))
	}
	slices.SortFunc(lines, order)
	merged := lines[:0]
	for _, line := range lines {
		if last := len(merged) - 1; last >= 0 && order(merged[last], line) == 0 {
			merged[last].Change += line.Change
		} else {
			merged = append(merged, line)
		}
	}
	return merged
}
