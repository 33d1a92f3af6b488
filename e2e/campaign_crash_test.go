package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

// peakMemory is empty where there is no /proc.
func peakMemory(shop *harness.Instance) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", shop.PID()))
	return string(regexp.MustCompile(`VmHWM:.*`).Find(status))
}

// PURCHASED_TEST_RECIPIENTS=1000000 runs this at full size.
func TestCampaignSurvivesKillsOnTwoInstances(t *testing.T) {
	t.Parallel()
	players, err := strconv.Atoi(cmp.Or(os.Getenv("PURCHASED_TEST_RECIPIENTS"), "6000"))
	require.NoError(t, err)
	system := harness.New(t)
	// The test keeps the last player locked, so every kill finds the campaign running.
	rival, err := system.DB.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = rival.Rollback(t.Context()) }()
	shops := []*harness.Instance{system.Start(), system.Start()}
	draftCampaign(shops[0], players, nil)
	_, err = rival.Exec(t.Context(), `INSERT INTO wallets VALUES ($1, 'gold')`, fmt.Sprintf("p%07d", players))
	require.NoError(t, err)
	started := time.Now()
	steerCampaign(shops[1], "start?allow_new_users=true").Expect(http.StatusOK)

	const kills = 4
	for kill := range kills {
		victim := kill % 2
		harness.Await(t, "the campaign gets on", func() bool {
			return system.Count(`SELECT sum(delivered) FROM campaign_lanes`) >= players*(kill+1)/(kills+1)
		})
		t.Log("before the kill:", peakMemory(shops[victim]))
		shops[victim].Kill()
		shops[victim] = system.Start()
	}
	again := shops[0].Post("/campaigns/sorry/recipients", "", playerList(players)).Expect(http.StatusOK)
	assert.Equal(t, []string{"0", strconv.Itoa(players)}, []string{again.Text("added"), again.Text("duplicates")})
	assert.Equal(t, "running", steerCampaign(shops[0], "start?allow_new_users=true").Expect(http.StatusOK).Text("state"))
	require.NoError(t, rival.Rollback(t.Context()))

	assert.Equal(t, strconv.Itoa(players), awaitCampaign(t, shops[1]).Text("delivered"))
	t.Log("done after", time.Since(started), peakMemory(shops[0]), peakMemory(shops[1]))
	assertPaidOnce(t, system, players)
	assert.Equal(t, players, system.Count(`SELECT count(*) FROM mailbox`))
	system.RequireCleanAudit()
}

func TestCampaignClaimsAtOnceOnTwoInstancesPayOnce(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shops := []*harness.Instance{system.Start(), system.Start()}
	draftCampaign(shops[0], 3, harness.Object{"delivery": "claim", "publish_events": true})
	steerCampaign(shops[0], "start?allow_new_users=true").Expect(http.StatusOK)
	awaitCampaign(t, shops[0])
	assertPaidOnce(t, system, 0)

	path := "/users/p0000001/mail/" + shops[0].Mail("p0000001")[0].ID + "/claim"
	answers := make([]harness.Response, 40)
	var claims sync.WaitGroup
	for i := range answers {
		claims.Go(func() {
			player := *shops[i%2].Client
			player.Token = harness.ServiceToken
			answers[i] = player.Post(path, "", nil)
		})
	}
	claims.Wait()
	for _, answer := range answers {
		assert.Equal(t, answers[0].Body, answer.Expect(http.StatusOK).Body)
	}
	assertPaidOnce(t, system, 1)
	system.AwaitEffects()
	assert.Equal(t, 1, system.Count(`SELECT count(*) FROM outbox_finished WHERE type = 'reward.granted' AND status = 'PUBLISHED'`))

	steerCampaign(shops[1], "cancel").Expect(http.StatusOK)
	shops[0].Post("/users/p0000002/mail/"+shops[0].Mail("p0000002")[0].ID+"/claim", "", nil).ExpectProblem(http.StatusConflict, "mail_recalled")
	shops[0].Post("/users/p0000002/mail/nonsense/claim", "", nil).ExpectProblem(http.StatusNotFound, "mail_not_found")
	assert.Equal(t, answers[0].Body, shops[0].Post(path, "", nil).Body)
}
