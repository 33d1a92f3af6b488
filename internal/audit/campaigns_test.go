package audit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/purchase"
)

func TestDamageToACampaignIsFound(t *testing.T) {
	t.Parallel()
	s := newSmallShop(t)
	store, worker := campaign.NewStore(s.pool), campaign.Worker{Pool: s.pool}
	for _, delivery := range []campaign.Delivery{campaign.OnGrant, campaign.OnClaim} {
		id := purchase.CampaignID(delivery)
		_, err := store.Put(t.Context(), id, campaign.Content{Subject: "Sorry", Body: "For the outage.", Delivery: delivery, Reward: purchase.Goods{
			Currencies: map[purchase.Currency]purchase.Amount{"gold": 5}, Items: map[purchase.ItemID]purchase.Quantity{"potion": 1},
		}})
		require.NoError(t, err)
		_, err = store.Upload(t.Context(), id, strings.NewReader("user_id\nalice\nerin"), campaign.UploadOptions{})
		require.NoError(t, err)
		_, err = store.Start(t.Context(), id, campaign.StartOptions{AllowNewUsers: true})
		require.NoError(t, err)
		assert.Empty(t, s.audit())
		_, err = worker.Step(t.Context())
		require.NoError(t, err)
	}
	require.Empty(t, s.audit())

	// Each piece of damage stays, so the findings add up.
	want := found{}
	for _, step := range []struct {
		damage, check string
		findings      int64
	}{
		{`UPDATE campaign_lanes SET delivered = 1, waiting = 1 WHERE campaign_id = 'grant'`, "campaign_counters", 1},
		{`DELETE FROM mailbox WHERE user_id = 'erin' AND campaign_id = 'claim'`, "campaign_mail", 1},
		{`UPDATE campaign_chunks SET users = '{erin,mallory}' WHERE campaign_id = 'grant'`, "campaign_mail", 1},
		{`UPDATE campaign_deliveries SET claimed_at = now() WHERE user_id = 'alice' AND campaign_id = 'claim';
		  INSERT INTO campaign_claim_counts VALUES ('claim', 1)`, "campaign_reward", 2},
		{`UPDATE campaign_terms SET reward = '{"currencies": {"gold": 5}}' WHERE campaign_id = 'grant'`, "campaign_reward", 2},
		{`UPDATE campaign_deliveries SET claimed_at = now() WHERE user_id = 'erin' AND campaign_id = 'grant';
		  INSERT INTO campaign_claim_counts VALUES ('grant', 1)`, "campaign_claim", 1},
		{`DELETE FROM campaign_claim_counts`, "campaign_claim_count", 2},
		{`INSERT INTO mailbox_counts VALUES ('alice', 1)`, "mail_unread_count", 1},
	} {
		s.exec(step.damage)
		want[step.check] += step.findings
		assert.Equal(t, want, s.audit(), step.damage)
	}
}
