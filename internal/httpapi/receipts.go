package httpapi

import (
	"time"

	"github.com/purchased/purchased/purchase"
)

// answerOf is the body that reports an operation, the first time and on every replay.
func answerOf(operation *purchase.Operation) any {
	switch operation.Kind {
	case purchase.KindPurchase, purchase.KindRefund:
		return receiptOf(operation)
	case purchase.KindOperation:
		return operation
	default:
		return &struct {
			purchase.Entry
			Lines []purchase.Line `json:"lines"`
		}{operation.Entries()[0], operation.Lines}
	}
}

// A receipt is a purchase or, with its own id, a refund. Only its lines have negative figures.
type receipt struct {
	RefundID   purchase.EntryID `json:"refund_id,omitzero"`
	PurchaseID purchase.EntryID `json:"purchase_id"`
	User       purchase.UserID  `json:"user_id"`
	purchase.Summary
	Balance   *purchase.Amount `json:"balance,omitzero"` // of Currency
	Lines     []purchase.Line  `json:"lines"`
	Reason    string           `json:"reason,omitzero"`
	CreatedAt time.Time        `json:"created_at"`

	// These are in histories only, as a replay never changes. Refund is the one
	// that reversed the last of the purchase.
	Refunds []*receipt `json:"refunds,omitzero"`
	Refund  *receipt   `json:"refund,omitzero"`
}

func receiptOf(trade *purchase.Operation) *receipt {
	r := &receipt{
		PurchaseID: trade.PurchaseID(), User: trade.User, Summary: purchase.Summarize(trade.Sales),
		Lines: trade.Lines, Reason: trade.Reason, CreatedAt: trade.CreatedAt,
	}
	for _, line := range trade.Lines {
		if line.IsMoney() && line.Currency == r.Currency {
			r.Balance = line.Balance
		}
	}
	if trade.Kind == purchase.KindRefund {
		r.RefundID = trade.ID
	}
	return r
}

func (r *receipt) withRefunds(refunds []*purchase.Operation) *receipt {
	for _, refund := range refunds {
		if r.Refunds = append(r.Refunds, receiptOf(refund)); refund.Sales[0].Quantity > 0 {
			r.Refund = r.Refunds[len(r.Refunds)-1]
		}
	}
	return r
}
