package purchase

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPagesOfAnySizeGiveTheHistoryInOrder(t *testing.T) {
	t.Parallel()
	shop, random := newShop(t), rand.New(rand.NewPCG(1, 0))
	list(t, shop, Item{ID: "gift"})
	buy, refused := Buy{Item: "gift", Quantity: 1}, Debit{Currency: "gems", Amount: 1, Reason: "leaves a gap in the numbers"}
	commands := []Command{buy, buy, buy, gold(1), refused}
	var all, purchases []EntryID
	for round := range 12 {
		group := make([]keyedRequest, 1+random.IntN(30))
		for i := range group {
			group[i] = Request{User: "alice", Key: Key(strconv.Itoa(round*100 + i)), Command: commands[random.IntN(len(commands))]}.keyed()
		}
		outcomes, err := shop.resolve(t.Context(), group, &forecast{}, manner{})
		require.NoError(t, err)
		for _, outcome := range outcomes {
			if outcome.Refusal == nil {
				all = slices.Insert(all, 0, outcome.Entry.ID)
			}
			if outcome.Entry.Kind == KindPurchase {
				purchases = slices.Insert(purchases, 0, outcome.Entry.ID)
			}
		}
	}

	walk := func(read func(before EntryID) ([]Entry, error)) (ids []EntryID) {
		for before := (EntryID{}); ; before = ids[len(ids)-1] {
			page, err := read(before)
			require.NoError(t, err)
			if len(page) == 0 {
				return ids
			}
			for _, entry := range page {
				ids = append(ids, entry.ID)
			}
		}
	}
	for _, limit := range []int{1, 7, 16, 17, 1000} {
		assert.Equal(t, all, walk(func(before EntryID) ([]Entry, error) { return shop.Ledger(t.Context(), "alice", before, limit) }), limit)
		assert.Equal(t, purchases, walk(func(before EntryID) ([]Entry, error) { return shop.Purchases(t.Context(), "alice", before, limit) }), limit)
	}
}
