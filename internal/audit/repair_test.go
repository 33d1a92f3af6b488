package audit_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/audit"
	"github.com/purchased/purchased/purchase"
)

const holdingsAndEffectsSQL = `
SELECT w::text FROM wallets w UNION ALL SELECT i::text FROM inventory i UNION ALL SELECT l::text FROM ledger l
UNION ALL SELECT m::text FROM mailbox m UNION ALL SELECT s::text FROM sales_daily s ORDER BY 1`

func TestRepairRestoresExactlyWhatWasThere(t *testing.T) {
	t.Parallel()
	shop := newSmallShop(t)
	restore, before := shop.checkpoint(), shop.texts(holdingsAndEffectsSQL)
	for _, c := range []struct {
		damage string
		want   audit.Repairs
		left   found
	}{
		{lose, audit.Repairs{Resent: 1}, found{}},
		{lose + finished("SKIPPED", "0"), audit.Repairs{Resent: 1}, found{}},
		{dropMail + dropMailMarker, audit.Repairs{Resent: 1}, found{}},
		{dropSaleMarker + uncount, audit.Repairs{Resent: 1}, found{}},
		{dropMail, audit.Repairs{Mails: 1}, found{}},
		{dropMailMarker, audit.Repairs{Markers: 1}, found{}},
		{dropMailMarker + dropSaleMarker + uncount, audit.Repairs{Markers: 1, Resent: 1}, found{}},
		{`DELETE FROM mailbox; DELETE FROM sales_daily; DELETE FROM outbox_handled`, audit.Repairs{Resent: 4}, found{}},
		{dropSaleMarker, audit.Repairs{Withheld: 1}, found{"sale_missing": 1, "sales_counter": 2}},
	} {
		shop.exec(c.damage)
		report, err := audit.Repair(t.Context(), shop.pool, usual)
		require.NoError(t, err, c.damage)
		assert.Equal(t, &c.want, report.Repairs, c.damage)
		shop.deliver()
		assert.Equal(t, c.left, shop.audit(), c.damage)
		assert.Equal(t, before, shop.texts(holdingsAndEffectsSQL), c.damage)
		restore()
	}
}

func TestRepairLeavesDeadLettersToTheOperator(t *testing.T) {
	t.Parallel()
	shop := newSmallShop(t)
	shop.exec(lose + queued("DEAD"))
	report, err := audit.Repair(t.Context(), shop.pool, usual)
	require.NoError(t, err)
	assert.Equal(t, &audit.Repairs{}, report.Repairs)
	assert.EqualValues(t, 1, report.Findings)
}

func TestRepairsAtOnceSendEachEventOnceInLedgerOrder(t *testing.T) {
	t.Parallel()
	const purchases = 600 // more than two batches
	shop := newSmallShop(t)
	shop.submit("alice", purchase.Credit{Currency: "gold", Amount: 10 * purchases})
	var group sync.WaitGroup
	for range purchases {
		group.Go(func() { shop.submit("alice", purchase.Buy{{Item: "potion", Quantity: 1}}) })
	}
	group.Wait()
	const eventsSQL = `
		SELECT concat_ws(' ', event_id, type, aggregate, occurred_at, data) FROM (
			SELECT seq, event_id, type, aggregate, occurred_at, data FROM outbox_events WHERE seqs IS NULL
			UNION ALL SELECT packed.* FROM outbox_events, unnest(seqs, event_ids, types, aggregates, times, datas) packed) events
		WHERE type = 'purchase.completed' ORDER BY seq`
	original := shop.texts(eventsSQL)
	shop.exec(`DELETE FROM outbox_events`)

	var resent atomic.Int64
	for range 3 {
		group.Go(func() {
			if report, err := audit.Repair(t.Context(), shop.pool, usual); assert.NoError(t, err) {
				resent.Add(report.Repairs.Resent)
			}
		})
	}
	group.Wait()

	assert.EqualValues(t, purchases, resent.Load())
	assert.Equal(t, original, shop.texts(eventsSQL))
}
