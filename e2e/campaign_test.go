package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/purchased/purchased/e2e/harness"
)

func playerList(count int) string {
	var file strings.Builder
	file.WriteString("user_id\n")
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&file, "p%07d\n", n)
	}
	return file.String()
}

// draftCampaign makes the campaign "sorry": 100 gold and 2 potions for each of so many players.
func draftCampaign(shop *harness.Instance, players int, terms harness.Object) {
	content := harness.Object{"subject": "Sorry", "body": "For the outage.", "reward": harness.Object{
		"currencies": harness.Object{"gold": 100}, "items": harness.Object{"potion": 2},
	}}
	maps.Copy(content, terms)
	shop.Put("/campaigns/sorry", content).Expect(http.StatusOK)
	shop.Post("/campaigns/sorry/recipients", "", playerList(players)).Expect(http.StatusOK)
}

func steerCampaign(shop *harness.Instance, action string) harness.Response {
	return shop.Post("/campaigns/sorry/"+action, "", nil)
}

func awaitCampaign(t *testing.T, shop *harness.Instance) (last harness.Response) {
	t.Helper()
	harness.Await(t, "the campaign is done", func() bool {
		last = shop.Get("/campaigns/sorry").Expect(http.StatusOK)
		return last.Text("state") == "done"
	})
	return last
}

// assertPaidOnce holds if exactly so many players have the campaign's reward, once each.
func assertPaidOnce(t *testing.T, system *harness.System, players int) {
	t.Helper()
	for _, rows := range []string{
		`wallets WHERE balance = 100`, `inventory WHERE quantity = 2`, `ledger WHERE campaign_id = 'sorry'`,
	} {
		assert.Equal(t, players, system.Count(`SELECT count(*) FROM `+rows), rows)
	}
}

func TestCampaignFailureAtRecipient600ThenRetryPaysEachOnce(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	broken := system.SetTrap(harness.Snare{On: "INSERT ON mailbox", When: "NEW.user_id = 'p0000600'", Raise: harness.PlainError})
	draftCampaign(shop, 1000, nil)
	steerCampaign(shop, "start?allow_new_users=true").Expect(http.StatusOK)

	done := awaitCampaign(t, shop)
	assert.Equal(t, []string{"999", "1"}, []string{done.Text("delivered"), done.Text("failed")})
	assertPaidOnce(t, system, 999)
	assert.Empty(t, shop.Mail("p0000600"))
	failures := harness.List[map[string]string](shop.Client, "/campaigns/sorry/failures")
	if assert.Len(t, failures, 1) {
		assert.Equal(t, "p0000600", failures[0]["user_id"])
		assert.Equal(t, "delivery_error", failures[0]["code"])
		assert.Contains(t, failures[0]["detail"], "caught in a trap")
	}

	broken.Disarm()
	steerCampaign(shop, "retry").Expect(http.StatusOK)
	steerCampaign(shop, "retry").Expect(http.StatusOK)
	done = awaitCampaign(t, shop)
	assert.Equal(t, []string{"1000", "0"}, []string{done.Text("delivered"), done.Text("failed")})
	assertPaidOnce(t, system, 1000)
	assert.Equal(t, 1000, system.Count(`SELECT count(*) FROM mailbox`))
	mail := shop.Mail("p0000600")
	if assert.Len(t, mail, 1) {
		assert.Equal(t, harness.Mail{ID: mail[0].ID, Subject: "Sorry", Body: "For the outage.", CampaignID: "sorry"}, mail[0])
	}
}
