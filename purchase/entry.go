package purchase

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// An Entry is one row of the ledger: up to two lines of an operation, one of
// money and one of goods. A plain purchase is a single entry.
type Entry struct {
	ID        EntryID    `json:"entry_id"`
	Operation EntryID    `json:"operation_id"`
	Kind      Kind       `json:"kind"`
	User      UserID     `json:"user_id"`
	Currency  Currency   `json:"currency,omitzero"`
	Amount    Amount     `json:"amount"`  // negative when money left
	Balance   Amount     `json:"balance"` // of Currency, afterwards
	Item      ItemID     `json:"item_id,omitzero"`
	Quantity  Quantity   `json:"quantity"` // negative when goods left
	RefundOf  EntryID    `json:"refund_of,omitzero"`
	Campaign  CampaignID `json:"campaign_id,omitzero"`
	Actor     Actor      `json:"actor,omitzero"`
	Reason    string     `json:"reason,omitzero"`
	CreatedAt time.Time  `json:"created_at"`

	held      *Amount // of Item, afterwards
	seq       int64
	attempts  int
	traceID   string
	noReceipt bool
	// These two are set in an operation's first entry only.
	moreEntries int
	sales       []Sale // nil if the entry implies them
}

// PurchaseID is that of the purchase that the entry belongs to or refunds, and otherwise zero.
func (e Entry) PurchaseID() EntryID {
	if e.Kind == KindPurchase {
		return e.Operation
	}
	return e.RefundOf
}

const entryColumns = `entry_id, operation_id, kind, user_id, currency, amount, balance, item_id, quantity,
refund_of, campaign_id, actor, reason, created_at, held, seq, attempts, trace_id, coalesce(more_entries, 0), sales, no_receipt`

func scanEntry(row pgx.CollectableRow) (e Entry, err error) {
	err = row.Scan(&e.ID, &e.Operation, &e.Kind, &e.User, &e.Currency, &e.Amount, &e.Balance, &e.Item, &e.Quantity,
		&e.RefundOf, &e.Campaign, &e.Actor, &e.Reason, &e.CreatedAt, &e.held, &e.seq, &e.attempts, &e.traceID, &e.moreEntries, &e.sales, &e.noReceipt)
	e.Operation = cmp.Or(e.Operation, e.ID)
	return e, err
}

// splitLines returns the operation's lines of money, and those of goods.
func (o *Operation) splitLines() (money, goods []Line) {
	first := slices.IndexFunc(o.Lines, func(line Line) bool { return !line.IsMoney() })
	if first < 0 {
		return o.Lines, nil
	}
	return o.Lines[:first], o.Lines[first:]
}

func (o *Operation) entryCount() int {
	money, goods := o.splitLines()
	return max(len(money), len(goods))
}

// LastEntry is the id of the operation's last entry.
func (o *Operation) LastEntry() EntryID { return o.ID.Plus(o.entryCount() - 1) }

// Entries returns the operation as the ledger stores it.
func (o *Operation) Entries() []Entry {
	money, goods := o.splitLines()
	entries := make([]Entry, o.entryCount())
	for i := range entries {
		e := &entries[i]
		*e = Entry{
			ID: o.ID.Plus(i), Operation: o.ID, Kind: o.Kind, User: o.User, RefundOf: o.RefundOf, Campaign: o.Campaign,
			Actor: o.Actor, Reason: o.Reason, CreatedAt: o.CreatedAt, seq: o.Sequence + int64(i), attempts: o.Attempts, noReceipt: o.NoReceipt,
		}
		if i < len(money) {
			e.Currency, e.Amount, e.Balance = money[i].Currency, money[i].Change, *money[i].Balance
		}
		if i < len(goods) {
			e.Item, e.Quantity, e.held = goods[i].Item, Quantity(goods[i].Change), goods[i].Balance
		}
	}
	first := &entries[0]
	first.traceID, first.moreEntries = o.TraceID, len(entries)-1
	if o.IsTrade() && (len(entries) > 1 || len(o.Sales) > 1 || !o.Sales[0].equal(first.impliedSale())) {
		first.sales = o.Sales
	}
	return entries
}

// impliedSale reads the entry as a plain purchase, or the whole refund of one.
func (e *Entry) impliedSale() Sale {
	if e.Kind == KindRefund {
		return Sale{Item: e.Item, Quantity: -e.Quantity, Paid: map[Currency]Amount{e.Currency: e.Amount}}
	}
	return Sale{Item: e.Item, Quantity: e.Quantity, Paid: map[Currency]Amount{e.Currency: -e.Amount}}
}

func (s Sale) equal(other Sale) bool {
	return s.Item == other.Item && s.Quantity == other.Quantity && maps.Equal(s.Paid, other.Paid)
}

// assemble is the reverse of [Operation.Entries], for entries in order of id.
func assemble(entries []Entry) (operations []*Operation) {
	for len(entries) > 0 {
		size := 1
		for size < len(entries) && entries[size].continues(&entries[0]) {
			size++
		}
		operations, entries = append(operations, operationOf(entries[:size])), entries[size:]
	}
	return operations
}

// Format 1 did not link the entries of a reward, but a campaign pays a user once.
func (e *Entry) continues(first *Entry) bool {
	return e.Operation == first.ID || e.Kind == KindReward && e.Campaign == first.Campaign && e.User == first.User
}

func operationOf(entries []Entry) *Operation {
	first := &entries[0]
	o := &Operation{
		ID: first.ID, Kind: first.Kind, User: first.User, Sequence: first.seq, Actor: first.Actor, Reason: first.Reason,
		CreatedAt: first.CreatedAt, Sales: first.sales, RefundOf: first.RefundOf, Campaign: first.Campaign,
		Attempts: first.attempts, TraceID: first.traceID, NoReceipt: first.noReceipt,
	}
	if o.IsTrade() && o.Sales == nil {
		o.Sales = []Sale{first.impliedSale()}
	}
	var goods []Line
	for i := range entries {
		e := &entries[i]
		if e.Currency != "" {
			o.Lines = append(o.Lines, Line{Asset{Currency: e.Currency}, e.Amount, &e.Balance})
		}
		if e.Item != "" {
			goods = append(goods, Line{Asset{Item: e.Item}, Amount(e.Quantity), e.held})
		}
	}
	o.Lines = append(o.Lines, goods...)
	return o
}
