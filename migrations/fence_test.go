package migrations

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// Statements of the first release, shortened. `make test-rolling-upgrade` runs the program itself.
var firstReleaseStatements = map[string]string{
	"read the catalogue": `SELECT item_id, price, stock - sold FROM items WHERE item_id = 'none'`,
	"edit an item": `INSERT INTO items (item_id, name, price, currency, active) VALUES ('a', 'A', 1, 'gold', true)
		ON CONFLICT (item_id) DO UPDATE SET price = excluded.price`,
	"fold sales":       `UPDATE items SET sold = sold + 1 WHERE item_id = 'none'`,
	"read mail":        `SELECT mail_id FROM mailbox LEFT JOIN campaigns USING (campaign_id) WHERE user_id = 'ann'`,
	"read a campaign":  `SELECT state FROM campaign_progress WHERE campaign_id = 'none'`,
	"start a campaign": `UPDATE campaigns SET state = 'running' WHERE campaign_id = 'none'`,
	"claim events":     `UPDATE outbox_events SET lease_id = 1, status = 'IN_FLIGHT' WHERE due_at <= now()`,
	"consume an event": `INSERT INTO outbox_handled (consumer, event_id) VALUES ('mail', 'e')`,
	"skip a letter":    `INSERT INTO outbox_actions (action, letter_id, consumer, event_id, last_error, reason) VALUES ('skip', 1, '', 'e', '', '')`,
	"read the ledger":  `SELECT entry_id, kind::text FROM ledger`,
	"write the ledger": `INSERT INTO ledger (entry_id, kind, user_id, currency, amount, balance, item_id, quantity, campaign_id, reason, trace_id, seq, created_at, attempts)
		VALUES (gen_random_uuid(), 'credit', 'ann', 'gold', 1, 1, '', 0, '', '', '', 1, now(), 1)`,
}

func TestTheFirstReleaseIsShutOutWithAnErrorThatItAnswers503To(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), testenv.Pool(t)
	require.NoError(t, Apply(ctx, pool))
	_, err := pool.Exec(ctx, `
		INSERT INTO ledger (entry_id, kind, user_id, currency, amount, balance, item_id, quantity, campaign_id, reason, trace_id, seq, created_at, attempts, actor)
		VALUES (gen_random_uuid(), 'credit', 'ann', 'gold', 1, 1, '', 0, '', '', '', 1, now(), 1, 'service')`)
	require.NoError(t, err)

	old, err := pgconn.Connect(ctx, pool.Config().ConnString())
	require.NoError(t, err)
	defer old.Close(ctx)
	require.NoError(t, old.Exec(ctx, `SET plan_cache_mode = force_generic_plan`).Close())
	for purpose, statement := range firstReleaseStatements {
		var refusal *pgconn.PgError
		if assert.ErrorAs(t, old.Exec(ctx, statement).Close(), &refusal, purpose) {
			assert.Equal(t, "57P03", refusal.Code, "%s: %s", purpose, refusal.Message)
		}
	}

	present, err := database.Open(ctx, pool.Config().ConnString(), 1)
	require.NoError(t, err)
	defer present.Close()
	var byService, byPerson string
	require.NoError(t, present.QueryRow(ctx, `SELECT kind::text FROM ledger`).Scan(&byService))
	require.NoError(t, pool.QueryRow(ctx, `SELECT kind::text FROM ledger`).Scan(&byPerson))
	assert.Equal(t, []string{"credit", "credit"}, []string{byService, byPerson})
}
