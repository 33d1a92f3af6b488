package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func TestCampaignSendIsSafeToRepeatInEveryState(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	send := func(exitCode int, list string, flags ...string) string {
		t.Helper()
		file := filepath.Join(t.TempDir(), "players.csv")
		require.NoError(t, os.WriteFile(file, []byte(list), 0o600))
		result := shop.Run(append([]string{"campaign", "send", "sorry", "--recipients", file,
			"--subject", "Sorry", "--body", "For the outage.", "--currency", "gold=100", "--item", "potion=2"}, flags...)...)
		require.Equal(t, exitCode, result.ExitCode, result.Stdout+result.Stderr)
		return result.Stdout + result.Stderr
	}
	const list = "Outage\nname;User ID\nAl;007\nBo;008\nAl;007\nCy;full\n"
	shop.Credit("full", 1<<53-1)

	assert.Contains(t, send(1, "user_id\n1001.0\n"+playerList(200_000), "--yes"), "line 2")
	assert.Contains(t, send(1, list, "--currency", "gold=5"), "twice")
	send(0, "user_id\nthe-wrong-list\n", "--dry-run")
	assert.Regexp(t, `line 2 +"é1"`, send(0, "n\xfamero\n\xe91\n", "--dry-run", "--column", "número", "--encoding", "windows-1252"))
	preview := send(0, list, "--dry-run")
	for _, line := range []string{`Recipients +3\n`, `Duplicates dropped +1\n`, `Never seen before +2\n +line 3 +"007"\n +line 4 +"008"\n`, `300 gold, 6 potion`, `Not in catalogue +"potion"`} {
		assert.Regexp(t, line, preview)
	}
	assert.Contains(t, send(1, list), "--yes")
	assert.Contains(t, send(1, list, "--yes"), "--allow-new-users")
	assert.Equal(t, "unknown_recipients", steerCampaign(shop, "start").Expect(http.StatusConflict).Text("code"))
	assert.Equal(t, "campaign_changed", steerCampaign(shop, "start?version=1&allow_new_users=true").Expect(http.StatusConflict).Text("code"))
	assert.Equal(t, 1, shop.Run("campaign", "resume", "sorry").ExitCode)
	assertPaidOnce(t, system, 0)

	assert.Contains(t, send(1, list, "--yes", "--allow-new-users"), "2 of 3 delivered, 1 failed")
	assert.Contains(t, shop.Run("campaign", "failures", "sorry").Stdout, "balance_limit")
	assertPaidOnce(t, system, 2)
	shop.Post("/users/full/debits", harness.NewKey(), harness.Object{"amount": 1<<53 - 1, "reason": "to make room"}).Expect(http.StatusCreated)
	assert.Contains(t, send(0, list, "--yes"), "3 of 3 delivered, 0 failed")
	assert.Contains(t, send(0, list, "--json"), `"state": "done"`)
	assert.Contains(t, send(1, list+"Di;009\n", "--yes"), "frozen")
	assert.Contains(t, send(1, list, "--yes", "--item", "egg=1"), "other content")
	assertPaidOnce(t, system, 3)
	assert.Zero(t, shop.Gold("the-wrong-list"))
	assert.Equal(t, "Campaign \"sorry\" is done: 3 of 3 delivered, 0 failed.\n", shop.Run("campaign", "status").Stdout)
}
