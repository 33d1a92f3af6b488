package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/audit"
	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// checkpoint returns a function that puts every row back, which is much cheaper than a new database.
func (s *smallShop) checkpoint() (restore func()) {
	var sql strings.Builder
	for table := range strings.FieldsSeq(`catalogue stock unfolded_sales wallets inventory ledger outcomes mailbox sales_daily
		outbox_events outbox_finished outbox_handled outbox_parked effect_gaps effect_pruned`) {
		s.exec(fmt.Sprintf(`CREATE TABLE saved_%[1]s AS TABLE %[1]s`, table))
		fmt.Fprintf(&sql, `DELETE FROM %[1]s; INSERT INTO %[1]s OVERRIDING SYSTEM VALUE TABLE saved_%[1]s;`, table)
	}
	return func() { s.exec(sql.String()) }
}

func TestEachKindOfDamageIsNamed(t *testing.T) {
	t.Parallel()
	shop := newSmallShop(t)
	restore := shop.checkpoint()
	lost := found{"mail_missing": 1, "sale_missing": 1}
	for _, c := range []struct {
		damage string
		want   found
	}{
		{`SELECT`, found{}},
		{`UPDATE wallets SET balance = balance + 1 WHERE user_id = 'bob'`, found{"balance": 1}},
		{`DELETE FROM wallets WHERE user_id = 'bob'`, found{"balance": 1}},
		{`INSERT INTO wallets VALUES ('eve', 'gems', 5)`, found{"balance": 1}},
		{`UPDATE ledger SET balance = 1 WHERE kind = 'debit'`, found{"running_balance": 1}},
		{`UPDATE ledger SET amount = 9223372036854775807 WHERE kind = 'debit'`, found{"balance": 1, "running_balance": 1}},
		{`UPDATE inventory SET quantity = 9 WHERE user_id = 'alice'`, found{"inventory": 1}},
		{`UPDATE inventory SET bought = 2 WHERE user_id = 'alice'`, found{"inventory": 1}},
		{`DELETE FROM inventory WHERE user_id = 'alice'`, found{"inventory": 1}},
		{`UPDATE stock SET sold = 1 WHERE item_id = 'egg'`, found{"stock": 1}},
		{`DELETE FROM unfolded_sales`, found{"stock": 1}},
		{`UPDATE catalogue SET stock = 2 WHERE item_id = 'potion'`, found{"stock": 1}},
		{`DELETE FROM catalogue WHERE item_id = 'potion'`, found{"stock": 1}},
		{`UPDATE ledger SET refund_of = ` + bobsEvent + `::uuid WHERE kind = 'refund'`, found{"refund": 1, "mail_phantom": 1}},
		{`UPDATE ledger SET refund_of = entry_id WHERE kind = 'refund'`, found{"refund": 1, "mail_phantom": 1}},
		{`DELETE FROM outcomes WHERE entry_id::text = ` + bobsEvent, found{"idempotency": 1}},
		{`INSERT INTO outcomes VALUES (gen_random_uuid(), 0, ` + bobsEvent + `::uuid, NULL, '', '')`, found{"idempotency": 1}},
		{`UPDATE outcomes SET code = '' WHERE entry_id IS NULL`, found{"idempotency": 1}},
		{`DELETE FROM ledger WHERE entry_id::text = ` + bobsEvent, found{
			"balance": 1, "running_balance": 1, "inventory": 1, "stock": 1, "idempotency": 1, "mail_phantom": 1, "marker_phantom": 2, "sales_counter": 2,
		}},

		{dropMail, found{"mail_missing": 1}},
		{dropMail + finished("PUBLISHED", "0"), found{"mail_missing": 1}},
		{dropMailMarker, found{"mail_unmarked": 1}},
		{dropSaleMarker, found{"sale_missing": 1, "sales_counter": 2}},
		{`UPDATE mailbox SET user_id = 'eve' WHERE user_id = 'bob'`, found{"mail_missing": 1, "mail_phantom": 1}},
		{`INSERT INTO mailbox (mail_id, created_at, purchase_id, user_id, subject, body)
		  VALUES (gen_random_uuid(), now(), ` + bobsEvent + `::uuid, 'bob', '', '')`, found{"mail_phantom": 1}},
		{`INSERT INTO outbox_handled (consumer, event_id, fence) VALUES ('mail', 'x', NULL), ('sales', gen_random_uuid(), NULL)`, found{"marker_phantom": 2}},
		{`UPDATE sales_daily SET revenue = revenue + 1 WHERE item_id = 'egg'`, found{"sales_counter": 1}},
		{`UPDATE sales_daily SET refunds = 0 WHERE item_id = ''`, found{"sales_counter": 1}},
		{`UPDATE sales_daily SET day = day - 1 WHERE item_id = 'egg'`, found{"sales_counter": 2}},
		// A refund on a later day still counts on the day of its purchase.
		{`UPDATE ledger SET created_at = created_at + interval '2 days' WHERE kind = 'refund'`, found{}},

		{prune, found{}},
		{prune + dropMail, found{"mail_missing": 1}},
		{lose + prune + `INSERT INTO effect_gaps SELECT unnest('{mail,sales}'::text[]), ` + bobsEvent + `::uuid`, lost},

		{lose, lost},
		{lose + finished("PUBLISHED", "59 minutes"), found{}},
		{lose + finished("PUBLISHED", "61 minutes"), lost},
		{lose + finished("SKIPPED", "0"), lost},
		{lose + queued("FAILED"), found{}},
		{lose + queued("DEAD"), found{"dead_letter": 1}},
		{lose + parkedByMail("false"), found{"dead_letter": 1, "sale_missing": 1}},
		{lose + parkedByMail("true"), found{"sale_missing": 1}},
		{lose + parkedByMail("true") + `UPDATE outbox_parked SET parked_at = now() - interval '61 minutes'`, found{"dead_letter": 1, "sale_missing": 1}},
	} {
		shop.exec(c.damage)
		assert.Equal(t, c.want, shop.audit(), c.damage)
		restore()
	}
}

func TestDamageToAnOperationOfManyLinesIsNamed(t *testing.T) {
	t.Parallel()
	shop := newSmallShop(t)
	gold := func(amount purchase.Amount) *purchase.Goods {
		return &purchase.Goods{Currencies: map[purchase.Currency]purchase.Amount{"gold": amount}}
	}
	_, err := shop.EditCatalogue(t.Context(), purchase.Edit{Item: "pack", Terms: purchase.Terms{
		Name: "Pack", Cost: &purchase.Goods{Items: map[purchase.ItemID]purchase.Quantity{"potion": 1}}, Contents: gold(7), Receipt: new(false),
	}})
	require.NoError(t, err)
	shop.submit("alice", purchase.Buy{{Item: "pack", Quantity: 1}})
	cart := shop.submit("alice", purchase.Buy{{Item: "pack", Quantity: 1}, {Item: "egg", Quantity: 1}}).Operation
	refund, err := shop.RefundRequest(t.Context(), cart.ID, purchase.Refund{Reason: "overcharged", GiveBack: gold(4)})
	require.NoError(t, err)
	require.Nil(t, shop.submit("alice", refund.Command).Refusal)
	shop.deliver()
	restore, ofCart := shop.checkpoint(), ` WHERE entry_id = '`+cart.ID.String()+`'`
	for damage, want := range map[string]found{
		`SELECT`: {},
		`UPDATE ledger SET more_entries = 5` + ofCart:                                        {"operation": 1},
		`UPDATE ledger SET sales = jsonb_set(sales, '{1,paid,gold}', '9')` + ofCart:          {"operation": 1, "sales_counter": 2},
		`UPDATE ledger SET sales = jsonb_set(sales, '{0,quantity}', '2')` + ofCart:           {"inventory": 1, "stock": 1, "sales_counter": 2},
		`UPDATE ledger SET amount = 11 WHERE refund_of = '` + cart.ID.String() + `'`:         {"balance": 1, "running_balance": 1, "operation": 1, "refund": 1},
		`UPDATE ledger SET no_receipt = false WHERE kind = 'purchase' AND user_id = 'alice'`: {"mail_missing": 1},
	} {
		shop.exec(damage)
		assert.Equal(t, want, shop.audit(), damage)
		restore()
	}
}

// Not parallel: it changes the list of effects.
func TestANewEffectIsCheckedByItsMarkers(t *testing.T) {
	shop := newSmallShop(t)
	defer func(all []effects.Effect) { effects.All = all }(effects.All)
	effects.All = append(slices.Clone(effects.All), effects.Effect{Name: "tally", Types: []string{purchase.EventRefunded}})
	assert.Equal(t, found{"tally_missing": 1}, shop.audit())
	shop.exec(`INSERT INTO outbox_handled (consumer, event_id, fence) SELECT 'tally', entry_id, NULL FROM ledger WHERE kind = 'refund'`)
	assert.Empty(t, shop.audit())
}

func TestFindingsAreCountedPastTheLimit(t *testing.T) {
	t.Parallel()
	shop := newSmallShop(t)
	shop.exec(`UPDATE wallets SET balance = 7`)
	first := audit.Finding{Subject: `user "alice", "gold"`, Detail: "the wallet holds 7, and its ledger sums to 70"}
	for limit, listed := range [][]audit.Finding{nil, {first}} {
		report, err := audit.Run(t.Context(), shop.pool, audit.Options{Limit: limit})
		require.NoError(t, err)
		assert.Equal(t, audit.Result{Check: "balance", Count: 4, Listed: listed}, report.Checks[0])
		assert.EqualValues(t, 4, report.Findings)
	}
}

func TestASkippedEventIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	shop := newSmallShop(t)
	shop.exec(lose + queued("DEAD") + `UPDATE outbox_events SET dead_at = now()`)
	_, err := outbox.Skip(t.Context(), shop.pool, outbox.AllLetters(), "")
	require.NoError(t, err)
	report, err := audit.Run(t.Context(), shop.pool, usual)
	require.NoError(t, err)
	assert.EqualValues(t, 2, report.Findings)
	assert.Equal(t, 2, strings.Count(fmt.Sprint(report.Checks), "an operator skipped its event"))
}

func TestAnAuditUnderWayNeitherStopsNorSeesAPurchase(t *testing.T) {
	t.Parallel()
	shop := newSmallShop(t)
	pause, err := shop.pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = pause.Rollback(t.Context()) }()
	_, err = pause.Exec(t.Context(), `SET LOCAL idle_in_transaction_session_timeout = 0; LOCK TABLE mailbox`)
	require.NoError(t, err)
	reports := make(chan audit.Report, 1)
	go func() {
		report, err := audit.Run(t.Context(), shop.pool, usual)
		assert.NoError(t, err)
		reports <- report
	}()
	for len(shop.texts(`SELECT mode FROM pg_locks JOIN pg_database d ON d.oid = database
		WHERE datname = current_database() AND relation = 'mailbox'::regclass AND NOT granted`)) == 0 {
		require.Empty(t, reports)
	}

	shop.submit("alice", purchase.Buy{{Item: "egg", Quantity: 1}})
	assert.Equal(t, []string{"1"}, shop.texts(`SELECT max(attempts)::text FROM ledger`))
	shop.exec(`DELETE FROM outbox_events`)
	require.NoError(t, pause.Rollback(t.Context()))

	assert.Zero(t, (<-reports).Findings)
	assert.Equal(t, found{"mail_missing": 1, "sale_missing": 1}, shop.audit())
}
