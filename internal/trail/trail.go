// Package trail gathers all that happened to one purchase, for support.
package trail

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

// A Trail follows a purchase, and its refunds if it has any, from the
// transaction to the effects.
type Trail struct {
	PurchaseID purchase.EntryID `json:"purchase_id"`
	// Attempts is how often the purchase's transaction ran before it committed.
	Attempts int              `json:"attempts"`
	TraceID  string           `json:"trace_id"`
	Ledger   []purchase.Entry `json:"ledger"`
	// Operations are the purchase and then its refunds.
	Operations []*purchase.Operation `json:"operations"`
	outbox.Journey
}

// Read returns the trail of a purchase.
func Read(ctx context.Context, pool *pgxpool.Pool, shop *purchase.Shop, id purchase.EntryID) (Trail, error) {
	paid, err := shop.Purchase(ctx, id)
	if err != nil {
		return Trail{}, err
	}
	refunds, err := shop.Refunds(ctx, id)
	if err != nil {
		return Trail{}, err
	}
	trail := Trail{PurchaseID: id, Attempts: paid.Attempts, TraceID: paid.TraceID, Operations: append([]*purchase.Operation{paid}, refunds[id]...)}
	for _, operation := range trail.Operations {
		trail.Ledger = append(trail.Ledger, operation.Entries()...)
		event := operation.Event(nil)
		journey, err := effects.Follow(ctx, pool, event)
		if err != nil {
			return Trail{}, err
		}
		if len(journey.Sendings) == 0 && len(journey.Effects) > 0 {
			// Retention has removed the record, but an effect proves the publication.
			journey.Sendings = []outbox.Sending{{EventID: event.ID, Type: event.Type, Status: outbox.Published, AppendedAt: operation.CreatedAt}}
		}
		trail.Sendings, trail.Effects = append(trail.Sendings, journey.Sendings...), append(trail.Effects, journey.Effects...)
	}
	return trail, nil
}
