package audit_test

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/audit"
	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/migrations"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

var usual = audit.Options{Transit: time.Hour, Limit: 10}

// A smallShop has one row of every kind, and delivers its events by hand.
type smallShop struct {
	*purchase.Shop
	t    *testing.T
	pool *pgxpool.Pool
}

func newSmallShop(t *testing.T) *smallShop {
	t.Helper()
	pool, err := database.Open(t.Context(), testenv.DatabaseURL(t), 16)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, migrations.Apply(t.Context(), pool))
	s := &smallShop{Shop: purchase.NewShop(pool, pool, purchase.Config{}), t: t, pool: pool}
	for id, stock := range map[purchase.ItemID]*purchase.Quantity{"potion": nil, "egg": new(purchase.Quantity(5))} {
		_, err := s.EditCatalogue(t.Context(), purchase.Edit{Item: id, Terms: purchase.Terms{Name: "The " + string(id), Price: new(purchase.Amount(10)), Stock: stock}})
		require.NoError(t, err)
	}
	for _, user := range []purchase.UserID{"alice", "bob", "carol"} {
		s.submit(user, purchase.Credit{Currency: "gold", Amount: 100})
	}
	s.submit("alice", purchase.Buy{{Item: "potion", Quantity: 3}})
	s.submit("alice", purchase.Consume{Item: "potion", Quantity: 1})
	s.submit("bob", purchase.Buy{{Item: "egg", Quantity: 2}})
	s.submit("bob", purchase.Debit{Currency: "gold", Amount: 1, Reason: "fine"})
	refund, err := s.RefundRequest(t.Context(), s.submit("carol", purchase.Buy{{Item: "potion", Quantity: 1}}).Operation.ID, purchase.Refund{Reason: "asked"})
	require.NoError(t, err)
	s.submit("carol", refund.Command)
	require.NotNil(t, s.submit("dave", purchase.Buy{{Item: "egg", Quantity: 1}}).Refusal)
	s.deliver()
	s.exec(`ALTER TABLE ledger DISABLE TRIGGER ledger_append_only`)
	return s
}

func (s *smallShop) submit(user purchase.UserID, command purchase.Command) purchase.Outcome {
	s.t.Helper()
	outcome, err := s.Submit(s.t.Context(), purchase.Request{User: user, Key: purchase.Key(rand.Text()), Command: command})
	require.NoError(s.t, err)
	return outcome
}

func (s *smallShop) exec(sql string) {
	s.t.Helper()
	_, err := s.pool.Exec(s.t.Context(), sql)
	require.NoError(s.t, err)
}

func (s *smallShop) texts(sql string) []string {
	s.t.Helper()
	rows, _ := s.pool.Query(s.t.Context(), sql)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(s.t, err)
	return texts
}

// deliver empties the outbox into both consumers.
func (s *smallShop) deliver() {
	s.t.Helper()
	var messages []outbox.Message
	for _, body := range s.texts(`
		WITH sent AS (DELETE FROM outbox_events RETURNING *)
		SELECT json_build_object('specversion', '1.0', 'id', event_id, 'type', type, 'time', occurred_at, 'data', data::json)::text
		FROM sent WHERE type LIKE 'purchase.%'`) {
		messages = append(messages, outbox.Message{Body: []byte(body)})
	}
	for name, handle := range map[string]outbox.Handler{notifier.MailConsumer: notifier.BuiltInTemplates().DeliverReceipts, metrics.SalesConsumer: metrics.CountSales} {
		ctx, done := context.WithCancel(s.t.Context())
		(&outbox.Consumer{Name: name, Pool: s.pool, Handle: handle, Source: oneBatch{messages, done}}).Run(ctx)
		done()
	}
}

type oneBatch struct {
	messages []outbox.Message
	done     func()
}

func (b oneBatch) Consume(ctx context.Context, handle func(context.Context, []outbox.Message) error) error {
	defer b.done()
	return handle(ctx, b.messages)
}

// found is how many findings each check has, if any.
type found = map[string]int64

func (s *smallShop) audit() found {
	s.t.Helper()
	report, err := audit.Run(s.t.Context(), s.pool, usual)
	require.NoError(s.t, err)
	counts := found{}
	for _, result := range report.Checks {
		if result.Count > 0 {
			counts[result.Check] = result.Count
			require.Len(s.t, result.Listed, min(int(result.Count), usual.Limit))
		}
	}
	return counts
}

// Damage to bob's one purchase, the only one of an egg.
const (
	bobsEvent      = `(SELECT entry_id::text FROM ledger WHERE user_id = 'bob' AND kind = 'purchase')`
	dropMail       = `DELETE FROM mailbox WHERE user_id = 'bob';`
	dropMailMarker = `DELETE FROM outbox_handled WHERE consumer = 'mail' AND event_id = ` + bobsEvent + `;`
	dropSaleMarker = `DELETE FROM outbox_handled WHERE consumer = 'sales' AND event_id = ` + bobsEvent + `;`
	uncount        = `DELETE FROM sales_daily WHERE item_id = 'egg';
		UPDATE sales_daily SET purchases = purchases - 1, units = units - 2, revenue = revenue - 20 WHERE item_id = '';`
	prune = `DELETE FROM outbox_handled;
		INSERT INTO effect_pruned SELECT unnest('{mail,sales}'::text[]), (SELECT entry_id FROM ledger ORDER BY entry_id DESC LIMIT 1), now();`
	lose = dropMail + dropMailMarker + dropSaleMarker + uncount
)

func finished(status, age string) string {
	return `INSERT INTO outbox_finished VALUES (now(), now() - interval '` + age + `', '` + status + `', 1, ARRAY[` + bobsEvent + `], '');`
}

func queued(status string) string {
	return `INSERT INTO outbox_events (status, event_id, type, data, last_error) VALUES ('` + status + `', ` + bobsEvent + `, '', '{}', 'no');`
}

func parkedByMail(redriven string) string {
	return `INSERT INTO outbox_parked (redriven, consumer, event_id, aggregate, type, traceparent, body, last_error)
		VALUES (` + redriven + `, 'mail', ` + bobsEvent + `, '', '', '', '', 'no');`
}
