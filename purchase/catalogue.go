package purchase

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A Listing is an item with how it has sold, net of refunds.
type Listing struct {
	Item
	Sold      Sum       `json:"sold"`
	Remaining *Quantity `json:"remaining"`
}

// Item returns one listing.
func (s *Shop) Item(ctx context.Context, id ItemID) (Listing, error) {
	listings, err := s.listings(ctx, `item_id = $1`, id, 1)
	if err != nil {
		return Listing{}, err
	}
	if len(listings) == 0 {
		return Listing{}, unknownItem(id)
	}
	return listings[0], nil
}

// Items returns up to limit listings with ids above after, in order of id.
func (s *Shop) Items(ctx context.Context, after ItemID, limit int) ([]Listing, error) {
	return s.listings(ctx, `item_id > $1`, after, limit)
}

// A subquery and not a join, so that no statistics can spoil the plan.
const foldedSQL = `coalesce((SELECT sold FROM stock WHERE stock.item_id = page.item_id), 0)`

func (s *Shop) listings(ctx context.Context, condition string, id ItemID, limit int, more ...any) ([]Listing, error) {
	rows, _ := s.reads.Query(ctx, `
		WITH page AS (SELECT * FROM catalogue WHERE `+condition+` ORDER BY item_id LIMIT $2),
		unfolded AS (
			SELECT jsonb_object_agg(item_id, units) AS units FROM (
				SELECT sale.item_id, sum(sale.units) AS units
				FROM (SELECT unnest(item_ids) AS item_id, unnest(units) AS units FROM unfolded_sales WHERE sale > 0) sale
				WHERE sale.item_id BETWEEN $1 AND (SELECT max(item_id) FROM page) GROUP BY 1) by_item)
		SELECT `+itemColumns+metadataColumn+`, (folded + coalesce(((TABLE unfolded) -> item_id)::numeric, 0))::text, (stock - folded)::bigint
		FROM page, LATERAL (SELECT `+foldedSQL+` AS folded OFFSET 0) total ORDER BY item_id`, append([]any{id, limit}, more...)...)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (l Listing, err error) {
		err = l.scan(row, l.metadata(), &l.Sold, &l.Remaining)
		return l, err
	})
}

// An Offer is an item that is on sale, as one user sees it.
type Offer struct {
	Item
	// Remaining is the stock that is left, and RemainingForUser the user's limit. Nil is no limit.
	Remaining        *Quantity  `json:"remaining"`
	RemainingForUser *Quantity  `json:"remaining_for_user"`
	ResetsAt         *time.Time `json:"resets_at"`
}

// Offers returns up to limit of the items on sale now with ids above after, in order of id.
func (s *Shop) Offers(ctx context.Context, user UserID, after ItemID, limit int) ([]Offer, error) {
	rows, _ := s.reads.Query(ctx, `
		SELECT `+itemColumns+metadataColumn+`, CASE WHEN stock IS NOT NULL THEN (stock - `+foldedSQL+`)::bigint END,
		       coalesce(bought, 0), coalesce(bought_before, 0), counted_since, now()
		FROM catalogue page LEFT JOIN LATERAL (
			SELECT bought, bought_before, counted_since FROM inventory
			WHERE per_user_limit IS NOT NULL AND user_id = $1 AND inventory.item_id = page.item_id LIMIT 1) counted ON true
		WHERE item_id > $2 AND active AND coalesce(sale_starts_at <= now(), true) AND coalesce(now() < sale_ends_at, true)
		ORDER BY item_id LIMIT $3`, user, after, limit)
	periods := map[Resets]struct{ last, next time.Time }{} // most items share one
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (o Offer, err error) {
		var (
			count purchaseCount
			since pgtype.Timestamptz
			now   time.Time
		)
		err = o.scan(row, o.metadata(), &o.Remaining, &count.bought, &count.boughtBefore, &since, &now)
		count.countedSince = since.Time
		bought := count.bought
		if resets := o.LimitResets; resets != nil {
			period, known := periods[*resets]
			if !known {
				period.last, period.next = resets.Around(now)
				periods[*resets] = period
			}
			bought, o.ResetsAt = count.since(period.last), &period.next
		}
		if o.PerUserLimit != nil {
			o.RemainingForUser = new(max(0, *o.PerUserLimit-bought))
		}
		return o, err
	})
}
