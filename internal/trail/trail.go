// Package trail gathers all that happened to one purchase, for support.
package trail

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

// A Trail follows a purchase, and its refund if it has one, from the
// transaction to the effects.
type Trail struct {
	PurchaseID purchase.EntryID `json:"purchase_id"`
	// Attempts is how often the purchase's transaction ran before it committed.
	Attempts int              `json:"attempts"`
	TraceID  string           `json:"trace_id"`
	Ledger   []purchase.Entry `json:"ledger"`
	outbox.Journey
}

// Read returns the trail of a purchase.
func Read(ctx context.Context, pool *pgxpool.Pool, shop *purchase.Shop, id purchase.EntryID) (Trail, error) {
	paid, err := shop.Purchase(ctx, id)
	if err != nil {
		return Trail{}, err
	}
	refunds, err := shop.Refunds(ctx, paid)
	if err != nil {
		return Trail{}, err
	}
	trail := Trail{PurchaseID: id, Attempts: paid.Attempts, TraceID: paid.TraceID, Ledger: []purchase.Entry{paid}}
	if refund, found := refunds[id]; found {
		trail.Ledger = append(trail.Ledger, refund)
	}
	for _, entry := range trail.Ledger {
		event := entry.Event("")
		journey, err := effects.Follow(ctx, pool, event)
		if err != nil {
			return Trail{}, err
		}
		if len(journey.Sendings) == 0 && len(journey.Effects) > 0 {
			// Retention has removed the record, but an effect proves the publication.
			journey.Sendings = []outbox.Sending{{EventID: event.ID, Type: event.Type, Status: outbox.Published, AppendedAt: entry.CreatedAt}}
		}
		trail.Sendings, trail.Effects = append(trail.Sendings, journey.Sendings...), append(trail.Effects, journey.Effects...)
	}
	return trail, nil
}
