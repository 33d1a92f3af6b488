package campaign_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/audit"
	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/migrations"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/purchase"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const id purchase.CampaignID = "sorry"

var anyone = campaign.StartOptions{AllowNewUsers: true}

// A fixture is a migrated database, whose worker the test steps by hand.
type fixture struct {
	*campaign.Store
	t      testing.TB
	pool   *pgxpool.Pool
	worker *campaign.Worker
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return openFixture(t)
}

func openFixture(t testing.TB) *fixture {
	t.Helper()
	pool, err := database.Open(t.Context(), testenv.DatabaseURL(t), 8)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, migrations.Apply(t.Context(), pool))
	return &fixture{Store: campaign.NewStore(pool), t: t, pool: pool, worker: &campaign.Worker{Pool: pool}}
}

func content(delivery campaign.Delivery) campaign.Content {
	return campaign.Content{Subject: "Sorry", Body: "For the outage.", Delivery: delivery, Reward: purchase.Goods{
		Currencies: map[purchase.Currency]purchase.Amount{"gold": 100}, Items: map[purchase.ItemID]purchase.Quantity{"potion": 2},
	}}
}

func player(n int) purchase.UserID { return purchase.UserID(fmt.Sprintf("p%05d", n)) }

func players(first, last int) *strings.Reader {
	var file strings.Builder
	file.WriteString("user_id\n")
	for n := first; n <= last; n++ {
		fmt.Fprintln(&file, player(n))
	}
	return strings.NewReader(file.String())
}

func (f *fixture) must(c campaign.Campaign, err error) campaign.Campaign {
	f.t.Helper()
	require.NoError(f.t, err)
	return c
}

func (f *fixture) start(c campaign.Content, recipients int) {
	f.t.Helper()
	f.must(f.Put(f.t.Context(), id, c))
	_, err := f.Upload(f.t.Context(), id, players(1, recipients), campaign.UploadOptions{})
	require.NoError(f.t, err)
	f.must(f.Start(f.t.Context(), id, anyone))
}

func (f *fixture) get() campaign.Campaign { return f.must(f.Get(f.t.Context(), id)) }

func (f *fixture) step() bool {
	f.t.Helper()
	worked, err := f.worker.Step(f.t.Context())
	require.NoError(f.t, err)
	return worked
}

func (f *fixture) workUntil(reached func(campaign.Campaign) bool) campaign.Campaign {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(f.get()); {
		require.True(f.t, time.Now().Before(deadline), "stuck at %+v", f.get())
		if !f.step() {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return f.get()
}

func (f *fixture) finish() campaign.Campaign {
	f.t.Helper()
	return f.workUntil(func(c campaign.Campaign) bool { return c.State == campaign.Done })
}

func (f *fixture) submit(user purchase.UserID, command purchase.Command) {
	f.t.Helper()
	outcome, err := purchase.NewShop(f.pool, f.pool, purchase.Config{}).Submit(f.t.Context(), purchase.Request{User: user, Key: purchase.Key(rand.Text()), Command: command})
	require.NoError(f.t, err)
	require.Nil(f.t, outcome.Refusal)
}

func (f *fixture) count(rows string) (count int) {
	f.t.Helper()
	require.NoError(f.t, f.pool.QueryRow(f.t.Context(), `SELECT count(*) FROM `+rows).Scan(&count))
	return count
}

func (f *fixture) exec(sql string) {
	f.t.Helper()
	_, err := f.pool.Exec(f.t.Context(), sql)
	require.NoError(f.t, err)
}

// lock holds a new user's row, as a transaction outside the service would.
func (f *fixture) lock(user purchase.UserID) (unlock func()) {
	f.t.Helper()
	rival, err := pgx.ConnectConfig(f.t.Context(), f.pool.Config().ConnConfig)
	require.NoError(f.t, err)
	unlock = func() { _ = rival.Close(context.Background()) }
	f.t.Cleanup(unlock)
	_, err = rival.Exec(f.t.Context(), fmt.Sprintf(`BEGIN; INSERT INTO wallets VALUES ('%s', 'gold')`, user))
	require.NoError(f.t, err)
	return unlock
}

func (f *fixture) onlyMail(user purchase.UserID) notifier.Mail {
	f.t.Helper()
	mail, err := f.Mailbox().List(f.t.Context(), user, notifier.AllMail, notifier.MailID{}, 10)
	require.NoError(f.t, err)
	require.Len(f.t, mail, 1)
	return mail[0]
}

// requirePaid holds if so many payments were made, and the audit finds each in order.
func (f *fixture) requirePaid(payments int) {
	f.t.Helper()
	require.Equal(f.t, payments, f.count(`ledger WHERE kind = 'reward'`))
	report, err := audit.Run(f.t.Context(), f.pool, audit.Options{Limit: 3})
	require.NoError(f.t, err)
	require.Zero(f.t, report.Findings, "%+v", report.Checks)
}

func requireRefusal(t *testing.T, code problem.Code, err error) {
	t.Helper()
	var refusal *problem.Error
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, code, refusal.Code, refusal.Detail)
}

func errOf[T any](_ T, err error) error { return err }
