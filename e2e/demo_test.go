package e2e

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/demo"
)

// startDemo returns once the demo has made its tables, with the name of its schema and exchange.
func startDemo(t *testing.T, system *harness.System, args ...string) (command *exec.Cmd, stdout *bytes.Buffer, name string) {
	t.Helper()
	command, stdout = system.Command(append([]string{"demo"}, args...)...), new(bytes.Buffer)
	command.Stdout, command.Stderr = stdout, t.Output()
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Process.Kill() })
	harness.Await(t, "the demo has its tables", func() bool {
		return system.DB.QueryRow(t.Context(), `SELECT schemaname FROM pg_tables WHERE schemaname <> 'public' AND tablename = 'outbox_events'`).Scan(&name) == nil
	})
	return command, stdout, name
}

func assertDemoLeftNothing(t *testing.T, system *harness.System, name string) {
	t.Helper()
	assert.Zero(t, system.Count(`SELECT count(*) FROM pg_namespace WHERE nspname = $1`, name))
	for _, exchange := range []string{name, name + ".bundles"} {
		system.OnBroker(func(channel *amqp.Channel) {
			assert.ErrorContains(t, channel.ExchangeDeclarePassive(exchange, amqp.ExchangeTopic, true, false, false, false, nil), "NOT_FOUND")
		})
	}
	for _, queue := range []string{name + ".mail", name + ".sales"} {
		system.OnBroker(func(channel *amqp.Channel) {
			_, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
			assert.ErrorContains(t, err, "NOT_FOUND")
		})
	}
}

func TestDemoMeasuresEachDesignBesideALiveShop(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	shop.PutItem("potion", 10)
	shop.Credit("alice", 10)
	shop.Buy("alice", "potion").Expect(http.StatusCreated)

	command, stdout, name := startDemo(t, system, "--json", "--database-url", system.DatabaseURL+"&search_path=public")
	require.NoError(t, command.Wait())

	var report demo.Report
	require.NoError(t, json.Unmarshal(stdout.Bytes(), &report))
	require.Len(t, report.Purchases, 3)
	// On a slow machine our shop stops waiting for the rival, and tries again later.
	ours := report.Purchases[2]
	assert.Positive(t, ours.Conflicts)
	assert.GreaterOrEqual(t, ours.Attempts, 130)
	assert.Equal(t, []demo.PurchaseResult{
		{Design: demo.InLoop, Conflicts: 30, Kills: 5, Attempts: 130, Committed: 90, Mails: 120, Counter: 120, Duplicated: 20, Phantom: 10},
		{Design: demo.AfterCommit, Conflicts: 30, Kills: 5, Attempts: 130, Committed: 90, Mails: 85, Counter: 85, Lost: 5},
		{Design: demo.Outbox, Conflicts: ours.Conflicts, Kills: 5, Attempts: ours.Attempts, Committed: 90, Mails: 90, Counter: 90},
	}, report.Purchases)
	assert.Equal(t, []demo.BulkResult{
		{Design: demo.MarkerPerBatch, Failures: 1, Mails: 1599, PaidOnce: 401, PaidTwice: 599},
		{Design: demo.MarkerPerRecipient, Failures: 1, Mails: 1000, PaidOnce: 1000},
	}, report.BulkMail)

	assertDemoLeftNothing(t, system, name)
	system.AwaitEffects()
	assert.Equal(t, 1, system.Count(`SELECT count(*) FROM wallets`))
	assert.Equal(t, 1, system.Count(`SELECT count(*) FROM mailbox`))
	assert.Equal(t, harness.Sales{Purchases: 1, Units: 1, Revenue: 10}, shop.Sales())
}

func TestDemoCleansUpWhenInterrupted(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	command, stdout, name := startDemo(t, system)
	require.NoError(t, command.Process.Signal(os.Interrupt))
	require.Error(t, command.Wait())
	assert.Empty(t, stdout.String())
	assertDemoLeftNothing(t, system, name)
}
