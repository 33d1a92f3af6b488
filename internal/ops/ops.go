// Package ops is what staff can do. Each action has its rule here, the roles that
// may take it, and its record, which commits with the change. The API and the
// console only translate, and the commands call the API.
package ops

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// Who may do what. Adapters ask too, to refuse before they read a body, and to hide a button.
var (
	// Players buy and consume.
	Players = access.Service
	// Givers credit, and make operations.
	Givers = access.Roles{access.Game, access.Support, access.Admin}
	// Settlers refund and debit.
	Settlers = access.Roles{access.Support, access.Admin}
	// Managers change the catalogue, currencies, campaigns, dead letters and staff.
	Managers = access.Operator
)

// An Office holds what actions work on.
type Office struct {
	Pool      *pgxpool.Pool
	Shop      *purchase.Shop
	Campaigns *campaign.Store
	Directory *access.Directory
}

// A Desk takes one caller's actions.
type Desk struct {
	office  *Office
	caller  access.Caller
	formKey string
}

// As returns the caller's desk.
func (o *Office) As(caller access.Caller) Desk { return Desk{office: o, caller: caller} }

// Once returns a desk for one action, which fails if an action with this key has
// been taken. [Office.Recorded] tells that failure from others.
func (d Desk) Once(key string) Desk {
	d.formKey = key
	return d
}

// manage runs a manager's change. Each takes explicit locks, so none needs SERIALIZABLE.
func manage[T any](ctx context.Context, d Desk, change func(context.Context, *txretry.Tx) (T, error)) (result T, err error) {
	if err := d.caller.Require(Managers); err != nil {
		return result, err
	}
	return txretry.Run(ctx, d.office.Pool, change, txretry.WithIsolation(pgx.ReadCommitted))
}
