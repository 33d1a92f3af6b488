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
	shop, random := newShop(migratedPool(t), Config{}), rand.New(rand.NewPCG(1, 0))
	list(t, shop, "gift", Terms{})
	plain, long := buy("gift", 1), append(buy("gift", 1), buy("card", 1)...)
	list(t, shop, "card", Terms{})
	commands := []Command{plain, plain, long, gold(1), Debit{Currency: "gems", Amount: 1}}
	var all, purchases []EntryID
	var operations []*Operation
	for round := range 12 {
		group := make([]keyedRequest, 1+random.IntN(30))
		for i := range group {
			group[i] = Request{User: "alice", Key: Key(strconv.Itoa(round*100 + i)), Command: commands[random.IntN(len(commands))]}.keyed()
		}
		for _, outcome := range decideTogether(t, shop, group) {
			if outcome.Refusal != nil {
				continue
			}
			for _, entry := range outcome.Operation.Entries() {
				all = slices.Insert(all, 0, entry.ID)
			}
			if operations = append(operations, outcome.Operation); outcome.Operation.Kind == KindPurchase {
				purchases = slices.Insert(purchases, 0, outcome.Operation.ID)
			}
		}
	}

	for _, limit := range []int{1, 7, 16, 17, 1000} {
		assert.Equal(t, all, walk(t, func(e Entry) EntryID { return e.ID }, func(before EntryID) ([]Entry, error) {
			return shop.Ledger(t.Context(), "alice", before, limit)
		}), limit)
		assert.Equal(t, purchases, walk(t, func(o *Operation) EntryID { return o.ID }, func(before EntryID) ([]*Operation, error) {
			return shop.Operations(t.Context(), "alice", before, limit, KindPurchase)
		}), limit)
	}
	whole, err := ReadOperations(t.Context(), shop.reads, EntryRange{all[len(all)-1], all[0]})
	require.NoError(t, err)
	assert.Equal(t, operations, whole)
}

func walk[T any](t *testing.T, idOf func(T) EntryID, read func(before EntryID) ([]T, error)) (ids []EntryID) {
	for before := (EntryID{}); ; before = ids[len(ids)-1] {
		page, err := read(before)
		require.NoError(t, err)
		if len(page) == 0 {
			return ids
		}
		for _, element := range page {
			ids = append(ids, idOf(element))
		}
	}
}
