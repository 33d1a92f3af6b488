package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func TestPurchaseReachesWalletInventoryMailAndCounter(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	shop.PutItem("potion", 10)
	shop.Credit("alice", 100)

	bought := shop.Post("/purchase", "first", harness.Object{"user_id": "alice", "item_id": "potion", "quantity": 3}).Expect(http.StatusCreated)
	assert.Equal(t, "30", bought.Text("total"))
	assert.Equal(t, "70", bought.Text("balance"))
	system.AwaitEffects()

	id := bought.Text("purchase_id")
	assert.EqualValues(t, 70, shop.Gold("alice"))
	assert.Equal(t, map[string]int64{"potion": 3}, shop.Inventory("alice"))
	assert.Equal(t, []harness.Mail{{ID: id, PurchaseID: id, Subject: "Purchase complete", Body: "You bought 3 × The potion for 30 gold."}}, shop.Mail("alice"))
	assert.Equal(t, harness.Sales{Purchases: 1, Units: 3, Revenue: 30}, shop.Sales())
	assert.Equal(t, "3", shop.Get("/items/potion").Text("sold"))
	assert.Equal(t, bought.Body, shop.Get("/purchases/"+id).Body)
	assert.Len(t, harness.List[any](shop.Client, "/users/alice/ledger?limit=1"), 2)
	assert.Equal(t, "1", shop.Get("/purchases/"+id+"/trail").Expect(http.StatusOK).Text("attempts"))
	assert.Equal(t, "No dead letters.\n", shop.Run("outbox", "dead").Stdout)
	harness.Await(t, "the credit's and the purchase's events are counted", func() bool { return shop.Metric(eventsPublished) == 2 })
	require.Zero(t, shop.Stop())
}
