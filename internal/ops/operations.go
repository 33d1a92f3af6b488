package ops

import (
	"context"
	"strings"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// Submit moves a user's money or goods in the caller's name. What staff give,
// take or refund goes into the log too. The game's requests add no row to it.
func (d Desk) Submit(ctx context.Context, request purchase.Request) (purchase.Outcome, error) {
	allowed, reason, isPlay := ruleOf(request.Command)
	if err := d.caller.Require(allowed); err != nil {
		return purchase.Outcome{}, err
	}
	if d.caller.Role == access.Support && strings.TrimSpace(reason) == "" {
		return purchase.Outcome{}, problem.Invalidf("reason is required: support says why for each change")
	}
	request.Actor = d.caller.Name
	if d.caller != access.TheGame && !isPlay {
		request.Record = d.recordOperation
	}
	return d.office.Shop.Submit(ctx, request)
}

func ruleOf(command purchase.Command) (allowed access.Roles, reason string, isPlay bool) {
	switch command := command.(type) {
	case purchase.Credit:
		return Givers, command.Reason, false
	case purchase.Exchange:
		return Givers, command.Reason, false
	case purchase.Debit:
		return Settlers, command.Reason, false
	case purchase.Refund:
		return Settlers, command.Reason, false
	default:
		return Players, "", true
	}
}

func (d Desk) recordOperation(tx *txretry.Tx, operation *purchase.Operation) {
	d.record(tx, Record{Action: Action("user." + operation.Kind), Subject: string(operation.User), Details: Details{
		Reason: operation.Reason, Operation: operation.ID, Purchase: operation.RefundOf, Lines: operation.Lines,
	}})
}
