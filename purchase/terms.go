package purchase

import (
	"context"
	"maps"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/purchased/purchased/txretry"
)

// terms are the currencies and some of the items, at one revision of the
// catalogue. Nothing changes them once they are made.
type terms struct {
	revision   pgtype.UUID
	currencies currencies
	items      map[ItemID]*Item
	// partial says that a cache lacked an item that was asked for.
	partial bool
}

const revisionSQL = `SELECT revision FROM catalogue_revision WHERE single`

func itemsOf(requests []keyedRequest) []ItemID {
	ids := make([]ItemID, 0, len(requests))
	for _, request := range requests {
		ids = append(ids, request.Command.items()...)
	}
	return ids
}

// readTerms may SELECT: editors run at READ COMMITTED, so they take no part in the buyers' conflicts.
func readTerms(ctx context.Context, tx *txretry.Tx, ids []ItemID) (*terms, error) {
	t := &terms{currencies: currencies{}, items: make(map[ItemID]*Item, len(ids))}
	tx.Queue(revisionSQL).QueryRow(func(row pgx.Row) error { return row.Scan(&t.revision) })
	tx.Queue(currenciesSQL).Query(t.currencies.scan)
	tx.Queue(itemsSQL, ids).Query(func(rows pgx.Rows) error { return scanItems(rows, t.items) })
	return t, tx.Flush(ctx)
}

// queueCheck has the next flush find out whether the terms are those of tx's snapshot.
func (t *terms) queueCheck(tx *txretry.Tx, current *bool) {
	tx.Queue(revisionSQL).QueryRow(func(row pgx.Row) error {
		var revision pgtype.UUID
		err := row.Scan(&revision)
		*current = revision == t.revision
		return err
	})
}

func (t *terms) hasLimitedStock() bool {
	for _, item := range t.items {
		if item.Stock != nil {
			return true
		}
	}
	return false
}

// A termsCache tells a group which rows to take before it has read the catalogue,
// which saves a round trip. It is never the authority: see [terms.queueCheck].
type termsCache struct {
	mu     sync.Mutex
	latest terms
}

func (c *termsCache) of(requests []keyedRequest) *terms {
	ids := itemsOf(requests)
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &terms{revision: c.latest.revision, currencies: c.latest.currencies, items: make(map[ItemID]*Item, len(ids))}
	for _, id := range ids {
		if item, found := c.latest.items[id]; found {
			t.items[id] = item
		} else {
			t.partial = true
		}
	}
	return t
}

func (c *termsCache) keep(t *terms) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.revision != c.latest.revision {
		c.latest = terms{revision: t.revision, currencies: t.currencies, items: map[ItemID]*Item{}}
	}
	maps.Copy(c.latest.items, t.items)
}
