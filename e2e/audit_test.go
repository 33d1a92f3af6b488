package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/audit"
)

func auditReport(t *testing.T, system *harness.System, flags ...string) (report audit.Report) {
	t.Helper()
	result := system.Run(append([]string{"audit", "--json"}, flags...)...)
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report), result.Stderr)
	require.EqualValues(t, min(report.Findings, 1), result.ExitCode)
	return report
}

func auditCounts(report audit.Report) map[string]int64 {
	counts := map[string]int64{}
	for _, result := range report.Checks {
		if result.Count > 0 {
			counts[result.Check] = result.Count
		}
	}
	return counts
}

func TestAuditFindsNothingInABusyShop(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	shop.Unchecked = true
	shop.PutItem("potion", 1)
	shop.PutItem("egg", 2, harness.Object{"stock": 1_000_000})
	traffic, stop := context.WithCancel(t.Context())
	var buyers sync.WaitGroup
	defer buyers.Wait()
	defer stop()
	for i, item := range []string{"potion", "potion", "egg"} {
		user := fmt.Sprint("user", i)
		shop.Credit(user, 1_000_000)
		buyers.Go(func() {
			for traffic.Err() == nil {
				bought := shop.Buy(user, item)
				assert.Equal(t, http.StatusCreated, bought.Status)
				if i > 0 {
					refund := shop.Post("/purchases/"+bought.Text("purchase_id")+"/refund", harness.NewKey(), harness.Object{"reason": "asked"})
					assert.Equal(t, http.StatusCreated, refund.Status)
				}
			}
		})
	}
	sizes := map[int64]bool{}
	harness.Await(t, "five different snapshots were audited", func() bool {
		report := auditReport(t, system, "--repair")
		require.Empty(t, auditCounts(report))
		sizes[report.Purchases] = true
		return len(sizes) == 5
	})
}

func TestAuditRepairsLostEventsOnce(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	api := system.Start("--roles", "api")
	api.PutItem("potion", 10)
	api.Credit("alice", 100)
	first := api.Buy("alice", "potion").Text("purchase_id")
	api.Buy("alice", "potion").Expect(http.StatusCreated)
	api.Post("/purchases/"+first+"/refund", "back", harness.Object{"reason": "asked"}).Expect(http.StatusCreated)
	assert.Contains(t, system.Run("audit").Stdout, "No findings.")

	system.Exec(`DELETE FROM outbox_events`)
	found := system.Run("audit", "--limit", "1")
	assert.Equal(t, 1, found.ExitCode)
	assert.Contains(t, found.Stdout, "mail_missing: 3\n  purchase "+first+": user \"alice\" has no mail for it\n  and 2 more\n")
	assert.Equal(t, &audit.Repairs{Resent: 3}, auditReport(t, system, "--repair").Repairs)
	assert.Equal(t, &audit.Repairs{}, auditReport(t, system, "--repair").Repairs)

	system.Start()
	system.AwaitEffects()
	assert.Empty(t, auditCounts(auditReport(t, system, "--transit", "0s")))
	assert.Len(t, api.Mail("alice"), 3)
	assert.Equal(t, harness.Sales{Purchases: 2, Units: 2, Revenue: 20, Refunds: 1}, api.Sales())
	assert.EqualValues(t, 90, api.Gold("alice"))
}

func TestAuditNamesWhatItLacks(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	assert.Contains(t, system.Run("audit").Stderr, "purchased migrate")
	assert.Contains(t, system.Run("audit", "--transit=-1s").Stderr, "cannot be negative")
	system.DatabaseURL = ""
	result := system.Run("audit")
	assert.Equal(t, 2, result.ExitCode)
	assert.Contains(t, result.Stderr, "set PURCHASED_DATABASE_URL")
}
