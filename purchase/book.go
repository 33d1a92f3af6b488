package purchase

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/outbox"
)

type walletKey struct {
	user     UserID
	currency Currency
}

type wallet struct {
	balance Amount
	lastSeq int64      // in the default currency's wallet: the last that is reserved for this book
	row     pgtype.TID // where this transaction's own version of the row is
}

type holdingKey struct {
	user UserID
	item ItemID
}

type holding struct {
	quantity Quantity
	bought   Quantity // net of refunds
	seen     bool     // if not, the figures are what to add to the stored ones
}

type stockedItem struct {
	Item
	remaining Quantity // meaningful if Stock is set
}

// A book is one attempt's private copy of the rows that it needs, and of what it
// will write. An attempt that loses a conflict leaves its book behind.
type book struct {
	now      time.Time
	ids      IDSeries
	items    map[ItemID]*stockedItem
	wallets  map[walletKey]wallet
	holdings map[holdingKey]holding
	refunded map[EntryID]bool
	// unusedSeqs counts the numbers that each user's further entries can take.
	unusedSeqs map[UserID]int64

	entries []Entry
	seqs    []int64 // of the entries
	events  []outbox.Event
	pins    map[keyHash]pin
}

func newBook(size int) *book {
	return &book{
		items:      make(map[ItemID]*stockedItem),
		wallets:    make(map[walletKey]wallet, size),
		holdings:   make(map[holdingKey]holding, size),
		refunded:   make(map[EntryID]bool),
		unusedSeqs: make(map[UserID]int64, size),
		entries:    make([]Entry, 0, size),
		pins:       make(map[keyHash]pin),
	}
}

func (b *book) hasLimitedStock() bool {
	for _, item := range b.items {
		if item.Stock != nil {
			return true
		}
	}
	return false
}

// decide gives a request its outcome, after all that the book decided before.
func (b *book) decide(request keyedRequest) Outcome {
	if first, seen := b.pins[request.keyHash]; seen {
		return first.replay(request)
	}
	entry, refusal := request.Command.decide(b, request.User)
	entry.User = request.User
	if refusal == nil {
		refusal = b.admit(entry)
	}
	outcome := Outcome{Refusal: refusal}
	if refusal == nil {
		outcome.Entry = b.post(entry, request.TraceParent)
	}
	if refusal == nil || refusal.Code != problem.ItemNotFound {
		b.pins[request.keyHash] = pin{fingerprint: request.fingerprint, outcome: outcome}
	}
	return outcome
}

// post applies an admitted entry. Nothing else changes a balance or a holding.
func (b *book) post(entry Entry, traceParent string) Entry {
	entry.ID, entry.CreatedAt, entry.TraceID = b.ids.Next(), b.now, traceID(traceParent)
	b.unusedSeqs[entry.User]--
	b.seqs = append(b.seqs, b.wallets[walletKey{entry.User, DefaultCurrency}].lastSeq-b.unusedSeqs[entry.User])
	if entry.Currency != "" {
		key := walletKey{entry.User, entry.Currency}
		changed := b.wallets[key]
		changed.balance += entry.Amount
		b.wallets[key], entry.Balance = changed, changed.balance
	}
	if entry.Item != "" {
		key := holdingKey{entry.User, entry.Item}
		held := b.holdings[key]
		held.quantity += entry.Quantity
		if entry.IsTrade() {
			held.bought += entry.Quantity
		}
		b.holdings[key] = held
	}
	if entry.IsTrade() {
		item := b.items[entry.Item]
		item.remaining -= entry.Quantity
		event := entry.Event(item.Name)
		event.TraceParent = traceParent
		b.events = append(b.events, event)
	}
	if entry.Kind == KindRefund {
		b.refunded[entry.RefundOf] = true
	}
	b.entries = append(b.entries, entry)
	return entry
}

func traceID(traceParent string) string {
	_, rest, _ := strings.Cut(traceParent, "-")
	id, _, _ := strings.Cut(rest, "-")
	return id
}
