package purchase

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/txretry"
)

// Bad data must read as the message's own fault, or a consumer would retry it for ever.
func FuzzTrades(f *testing.F) {
	ids := NewIDSeries(time.Unix(1800000000, 0))
	entry := Operation{ID: ids.Next(), Kind: KindPurchase, User: "ann", CreatedAt: time.Unix(1800000000, 0), Sales: []Sale{{"gem", "", 1, money{"gold": 5}}}}
	f.Add(entry.Event(nil).Data)
	entry.Sales = append(entry.Sales, Sale{"hat", "", 2, money{"dust": 1, "gold": 0}})
	event := entry.Event(nil)
	f.Add(event.Data)
	f.Add(event.Data[:30])
	f.Fuzz(func(t *testing.T, data []byte) {
		event.Data = data
		trades, err := Trades([]outbox.Event{event})
		if err != nil {
			require.False(t, txretry.Transient(err), err)
			return
		}
		require.Equal(t, entry.ID, trades[0].PurchaseID)
		require.NotEmpty(t, trades[0].Sales)
		for _, sale := range trades[0].Sales {
			require.Positive(t, sale.Quantity)
			for _, amount := range sale.Paid {
				require.GreaterOrEqual(t, amount, Amount(0))
			}
		}
	})
}
