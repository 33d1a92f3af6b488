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
	entry := Entry{ID: ids.Next(), Kind: KindPurchase, User: "ann", Item: "gem", Quantity: 1, Currency: "gold", Amount: -5, CreatedAt: time.Unix(1800000000, 0)}
	event := entry.Event("Gem")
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
		require.Positive(t, trades[0].Quantity)
		require.GreaterOrEqual(t, trades[0].Total, Amount(0))
	})
}
