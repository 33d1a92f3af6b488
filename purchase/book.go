package purchase

import (
	"cmp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/txretry"
)

// An operation's lines, and the parts of its sales, must fit in one event.
const maxLines = 500

// A book is one attempt's private copy of the rows that it needs, and of what it
// will write. An attempt that loses a conflict leaves its book behind.
type book struct {
	now      time.Time
	attempt  int
	ids      IDSeries
	terms    *terms
	accounts map[accountKey]*account
	stocks   map[ItemID]*stock        // of limited items
	refunds  map[EntryID][]*Operation // by purchase

	outcomes   []Outcome // one for each request
	stored     map[keyHash]storedOutcome
	operations []*Operation
	events     []outbox.Event
	records    []func(*txretry.Tx)
}

type accountKey struct {
	user UserID
	Asset
}

// An account is a user's row for one asset, in wallets or in inventory.
type account struct {
	row     pgtype.TID // where this transaction's own version of the row is
	balance Amount
	moved   bool // a line has touched the balance
	changed bool
	lastSeq int64 // in the default currency's wallet, which stands for the user
	purchaseCount
}

type stock struct {
	row         pgtype.TID
	sold, added Quantity // before this book, and in it
}

func newBook(size int) *book {
	return &book{
		accounts: make(map[accountKey]*account, 2*size), stocks: map[ItemID]*stock{}, refunds: map[EntryID][]*Operation{},
		outcomes: make([]Outcome, 0, size), stored: make(map[keyHash]storedOutcome, size),
	}
}

func (b *book) account(user UserID, asset Asset) *account { return b.accounts[accountKey{user, asset}] }

// decide gives a request its outcome, after all that the book decided before.
func (b *book) decide(request keyedRequest) {
	if first, seen := b.stored[request.keyHash]; seen {
		b.outcomes = append(b.outcomes, first.replay(request))
		return
	}
	operation, refusal := request.Command.propose(b, request.User)
	if refusal == nil {
		refusal = b.admit(request.User, operation)
	}
	outcome := Outcome{Refusal: refusal}
	if refusal == nil {
		b.post(operation, request.Request)
		outcome.Operation = operation
		if record := request.Record; record != nil {
			b.records = append(b.records, func(tx *txretry.Tx) { record(tx, operation) })
		}
	}
	b.outcomes = append(b.outcomes, outcome)
	if request.Key != "" && outcome.usesUpKey() {
		b.stored[request.keyHash] = storedOutcome{request.fingerprint, request.User, outcome}
	}
}

// admit applies all of an operation's lines or, if one would take a balance out
// of range, none. Nothing else changes a balance. What is taken comes first, so
// what is given cannot pay for it.
func (b *book) admit(user UserID, operation *Operation) *problem.Error {
	lines := mergeLines(operation.Lines)
	size := len(lines)
	for _, sale := range operation.Sales {
		size += len(sale.Paid)
	}
	if size > maxLines {
		return problem.New(problem.InvalidRequest, "this has %d lines and parts of prices; the limit is %d", size, maxLines)
	}
	for i, line := range lines {
		account := b.account(user, line.Asset)
		if refusal := outOfRange(operation.Kind, line, account.balance); refusal != nil {
			for _, applied := range lines[:i] {
				b.account(user, applied.Asset).balance -= applied.Change
			}
			return refusal
		}
		account.balance += line.Change
		lines[i].Balance = new(account.balance)
	}
	operation.Lines = lines
	return nil
}

func outOfRange(kind Kind, line Line, held Amount) *problem.Error {
	switch after := held + line.Change; {
	case after < 0 && kind == KindRefund:
		return problem.New(problem.GoodsConsumed, "the refund takes back %s, and the user has %d left; name what to reverse in give_back and take_back",
			line.count(-line.Change), held).With(shortfallFields(line.Asset, -line.Change, held))
	case after < 0:
		return shortfall(line.Asset, -line.Change, held)
	case after > MaxWhole && line.IsMoney():
		return problem.New(problem.BalanceLimit, "the user has %s, and a balance cannot pass %d", line.count(held), int64(MaxWhole))
	case after > MaxWhole:
		return inventoryLimit(line.Item)
	}
	return nil
}

func shortfall(asset Asset, needed, held Amount) *problem.Error {
	code, takes := problem.InsufficientItems, asset.count(needed)
	if asset.IsMoney() {
		code = problem.InsufficientFunds
	}
	if needed > MaxWhole {
		needed, takes = tooMuch, "more than "+asset.count(MaxWhole)
	}
	return problem.New(code, "this takes %s, and the user has %d", takes, held).With(shortfallFields(asset, needed, held))
}

func shortfallFields(asset Asset, needed, held Amount) map[string]any {
	if asset.IsMoney() {
		return map[string]any{"currency": asset.Currency, "needed": needed, "held": held}
	}
	return map[string]any{"item_id": asset.Item, "needed": needed, "held": held}
}

func inventoryLimit(item ItemID) *problem.Error {
	return problem.New(problem.InventoryLimit, "a user cannot hold or buy more than %d of %q", int64(MaxWhole), item)
}

// post numbers an admitted operation, counts its sales and makes its event.
func (b *book) post(o *Operation, request Request) {
	o.User, o.Actor, o.TraceID = request.User, cmp.Or(request.Actor, ServiceActor), traceID(request.TraceParent)
	o.CreatedAt, o.Attempts = b.now, b.attempt
	user := b.account(o.User, Asset{Currency: DefaultCurrency})
	o.ID, o.Sequence = b.ids.Next(), user.lastSeq+1
	for range o.entryCount() - 1 {
		b.ids.Next()
	}
	user.lastSeq, user.changed = user.lastSeq+int64(o.entryCount()), true
	for _, line := range o.Lines {
		account := b.account(o.User, line.Asset)
		account.moved, account.changed = true, true
	}
	o.NoReceipt = o.IsTrade()
	for _, sale := range o.Sales {
		b.countSale(o, sale)
		o.NoReceipt = o.NoReceipt && !*b.terms.items[sale.Item].Receipt
	}
	if o.Kind == KindRefund {
		b.refunds[o.RefundOf] = append(b.refunds[o.RefundOf], o)
	}
	b.operations = append(b.operations, o)
	if payment, isPayment := request.Command.(Payment); !isPayment || payment.Publish {
		event := o.Event(b.terms.items)
		event.TraceParent = request.TraceParent
		b.events = append(b.events, event)
	}
}

func (b *book) countSale(o *Operation, sale Sale) {
	account := b.account(o.User, Asset{Item: sale.Item})
	account.changed = true
	if o.Kind == KindRefund {
		account.takeBack(sale.Quantity, o.RefundOf.Time())
	} else {
		account.add(sale.Quantity, b.terms.items[sale.Item].LimitResets, b.now)
	}
	if limited := b.stocks[sale.Item]; limited != nil {
		limited.added += o.units(sale)
	}
}

// units is how a sale changes the number sold.
func (o *Operation) units(sale Sale) Quantity {
	if o.Kind == KindRefund {
		return -sale.Quantity
	}
	return sale.Quantity
}

func traceID(traceParent string) string {
	_, rest, _ := strings.Cut(traceParent, "-")
	id, _, _ := strings.Cut(rest, "-")
	return id
}
