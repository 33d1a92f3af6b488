package ops

import (
	"context"

	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// EditCatalogue applies all the edits or none, and records each item that changed.
func (d Desk) EditCatalogue(ctx context.Context, edits ...purchase.Edit) ([]purchase.Change, error) {
	return manage(ctx, d, func(ctx context.Context, tx *txretry.Tx) ([]purchase.Change, error) {
		changes, err := purchase.EditCatalogue(ctx, tx, edits)
		records := make([]Record, len(changes))
		for i, change := range changes {
			records[i] = Record{Action: itemAction(change), Subject: string(change.Item), Details: Details{Changes: change.Differences()}}
		}
		d.record(tx, records...)
		return changes, err
	})
}

func itemAction(change purchase.Change) Action {
	switch {
	case change.Before == nil:
		return "item.create"
	case change.After == nil:
		return "item.delete"
	default:
		return "item.update"
	}
}

// PlanEdits is a dry run of [Desk.EditCatalogue].
func (d Desk) PlanEdits(ctx context.Context, edits ...purchase.Edit) ([]purchase.Change, error) {
	return manage(ctx, d, func(ctx context.Context, tx *txretry.Tx) ([]purchase.Change, error) {
		return purchase.PlanEdits(ctx, tx, edits)
	})
}

// Declare declares a currency, or changes what it spends.
func (d Desk) Declare(ctx context.Context, declared purchase.Declaration) error {
	_, err := manage(ctx, d, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
		before, err := purchase.Declare(ctx, tx, declared)
		if changes := differences(before, declared); changes != nil {
			d.record(tx, Record{Action: "currency.declare", Subject: string(declared.Currency), Details: Details{Changes: changes}})
		}
		return struct{}{}, err
	})
	return err
}
