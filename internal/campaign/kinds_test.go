package campaign_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

func byRow(delivery campaign.Delivery) campaign.Content {
	return campaign.Content{Subject: "Prizes", Body: "For the season.", Delivery: delivery, RewardColumns: campaign.Columns{
		Currencies: map[purchase.Currency]string{"gold": "Prize"}, Items: map[purchase.ItemID]string{"potion": "potions"},
	}}
}

func (f *fixture) upload(file string) error {
	return errOf(f.Upload(f.t.Context(), id, strings.NewReader(file), campaign.UploadOptions{}))
}

func (f *fixture) total() string { return fmt.Sprint(f.get().Total) }

func TestEachRowIsPaidItsOwnAmountsOnce(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	prizes := byRow(campaign.OnGrant)
	prizes.Reward.Items = map[purchase.ItemID]purchase.Quantity{"medal": 1}
	f.must(f.Put(ctx, id, prizes))
	file := "potions,user_id,prize\n"
	for n := 520; n > 0; n-- { // two chunks, and not in the order of the ids
		file += fmt.Sprintf("%d,%s,%d\n", n%2, player(n), n)
	}
	require.NoError(t, f.upload(file+"1,p00001,1\n"))
	assert.Equal(t, "{map[gold:135460] map[medal:520 potion:260]}", f.total())
	f.submit(player(7), purchase.Credit{Currency: "gold", Amount: purchase.MaxWhole})
	unlock := f.lock(player(510))
	f.must(f.Start(ctx, id, anyone))
	f.workUntil(func(c campaign.Campaign) bool { return c.Delivered == 518 })
	unlock()
	assert.EqualValues(t, 1, f.finish().Failed)

	f.submit(player(7), purchase.Debit{Currency: "gold", Amount: purchase.MaxWhole, Reason: "to make room"})
	f.must(f.Retry(ctx, id))
	f.finish()
	assert.Equal(t, 520, f.count(`wallets WHERE balance = substr(user_id, 2)::bigint`))
	assert.Equal(t, 260, f.count(`inventory WHERE item_id = 'potion' AND quantity = 1 AND substr(user_id, 2)::bigint % 2 = 1`))
	assert.Equal(t, "&{map[gold:8] map[medal:1]}", fmt.Sprint(f.onlyMail(player(8)).Reward))
	assert.Zero(t, f.count(`ledger WHERE kind = 'reward' AND actor <> 'operator'`))
	f.requirePaid(520 + 260)

	require.NoError(t, f.upload(file))
	requireRefusal(t, problem.CampaignStarted, f.upload("user_id,prize,potions\np00001,2,1\n"))
}

func TestATimeThatCannotBeWrittenBackIsRefused(t *testing.T) {
	f := newFixture(t)
	never := content(campaign.OnClaim)
	never.ExpiresAt = new(time.Date(9999, 12, 31, 23, 59, 59, 0, time.FixedZone("", -5*3600)))
	assert.ErrorContains(t, errOf(f.Put(t.Context(), id, never)), "expires_at must fall in the years 1 to 9999")
}

func TestUnclearAmountsAreRefusedByLine(t *testing.T) {
	f := newFixture(t)
	f.must(f.Put(t.Context(), id, byRow(campaign.OnGrant)))
	const header = "user_id,prize,potions\n"
	require.NoError(t, f.upload(header+"a,9007199254740991,\nb,\"1,000,000\",0\n"))
	for file, want := range map[string]string{
		"user_id,prize\nc,1\n":            `line 1: the amounts need a column headed "potions"`,
		header + "c,1,1\nd,2,2\nc,1,2\n":  `line 2: "c" has other amounts on line 4`,
		header + "b,5,0\n":                `line 2: "b" has other amounts in the list so far`,
		header + "c,\"1,000\",1\n":        `line 2: under "Prize", "1,000" is not plainly a whole number`,
		header + "c,1,000,1\n":            "line 2: the cells do not line up",
		header + "c,1\n":                  "line 2: the cells do not line up",
		header + "c,1,-1\n":               `line 2: under "potions", the amount must be`,
		header + "c,9007199254740992,1\n": `line 2: under "Prize", the amount must be`,
		header + "c,1,1\nd,0,\n":          "line 3: the row gives nothing",
	} {
		assert.ErrorContains(t, f.upload(file), want)
	}
	assert.Equal(t, "{map[gold:9007199255740991] map[potion:0]}", f.total())
	requireRefusal(t, problem.InvalidRequest, errOf(f.ListEveryone(t.Context(), id)))

	assert.Zero(t, f.must(f.Put(t.Context(), id, content(campaign.OnGrant))).Recipients, "the list was read for other columns")
	f.requirePaid(0)
}

func TestClaimsPayTheRowAndAreCounted(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.must(f.Put(ctx, id, byRow(campaign.OnClaim)))
	require.NoError(t, f.upload("user_id,prize,potions\na,1,\nb,,2\nc,3,3\n"))
	f.must(f.Start(ctx, id, campaign.StartOptions{AllowNewUsers: true, Actor: "support-1"}))
	f.finish()
	for _, user := range []purchase.UserID{"a", "b", "b"} {
		mail := f.onlyMail(user)
		claim, err := f.Claim(ctx, user, mail.ID)
		require.NoError(t, err)
		assert.Equal(t, *mail.Reward, claim.Reward)
	}
	assert.Equal(t, 1, f.count(`inventory WHERE user_id = 'b' AND quantity = 2`))
	assert.Equal(t, 2, f.count(`ledger WHERE actor = 'support-1'`))
	f.exec(`UPDATE campaign_claim_counts SET claims = NULL WHERE count_id = 1`) // as if it had been claimed before the upgrade
	assert.EqualValues(t, 2, f.get().Claimed)
	require.NoError(t, errOf(f.FoldClaimCounts(ctx)))
	assert.Equal(t, 1, f.count(`campaign_claim_counts`))
	cancelled := f.must(f.Cancel(ctx, id))
	assert.Equal(t, [2]int64{2, 1}, [2]int64{cancelled.Claimed, cancelled.Recalled})

	for after, want := range map[purchase.UserID]purchase.UserID{"": "b", "b": "a"} {
		claimants, err := f.Claimants(ctx, id, after, 1)
		require.NoError(t, err)
		assert.Equal(t, want, claimants[0].User)
	}
	recalled, err := f.Unclaimed(ctx, id, "", 5)
	require.NoError(t, err)
	assert.Equal(t, []purchase.UserID{"c"}, recalled)
	f.requirePaid(2)
}

func TestANoticeToEveryoneWaitsForItsTime(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	for n := range 3 {
		f.submit(player(n), purchase.Credit{Currency: "gem", Amount: 1})
	}
	notice := campaign.Content{Subject: "Maintenance", Body: "Tonight.", Delivery: campaign.OnGrant, StartsAt: new(time.Now().Add(time.Hour))}
	f.must(f.Put(ctx, id, notice))
	require.NoError(t, errOf(f.ListEveryone(ctx, id)))
	assert.Equal(t, campaign.Scheduled, f.must(f.Start(ctx, id, campaign.StartOptions{})).State)
	assert.False(t, f.step())
	assert.Equal(t, campaign.Paused, f.must(f.Pause(ctx, id)).State)
	assert.Equal(t, campaign.Scheduled, f.must(f.Resume(ctx, id)).State)
	assert.False(t, f.step())

	f.submit(player(9), purchase.Credit{Currency: "gem", Amount: 1})
	require.NoError(t, errOf(f.ListEveryone(ctx, id)), "and changes nothing")
	f.exec(`UPDATE campaign_terms SET starts_at = starts_at - interval '1 hour'; UPDATE campaign_lanes SET due_at = due_at - interval '1 hour'`)
	assert.EqualValues(t, 3, f.finish().Delivered)
	assert.Equal(t, notifier.Letter{Subject: "Maintenance", Body: "Tonight."}, f.onlyMail(player(1)).Letter)
	f.requirePaid(0)
}

func TestARecordCommitsWithEachChange(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.exec(`CREATE TABLE log (n serial, entry text CHECK (entry NOT LIKE 'cancel%'))`)
	f.Store = f.Recording(func(tx *txretry.Tx, change campaign.Change) {
		tx.Queue(`INSERT INTO log (entry) VALUES ($1)`, fmt.Sprintf("%s %s>%s", change.Action, change.Before.State, change.After.State))
	})
	f.start(content(campaign.OnGrant), 1)
	f.must(f.Put(ctx, id, content(campaign.OnGrant)))
	f.must(f.Pause(ctx, id))
	f.must(f.Pause(ctx, id))
	f.must(f.Resume(ctx, id))
	require.Error(t, errOf(f.Cancel(ctx, id)))
	assert.Equal(t, campaign.Running, f.get().State, "a change without its record")
	var log string
	require.NoError(t, f.pool.QueryRow(ctx, `SELECT string_agg(entry, ', ' ORDER BY n) FROM log`).Scan(&log))
	assert.Equal(t, "put >draft, upload draft>draft, start draft>running, pause running>paused, resume paused>running", log)

	f.must(f.Put(ctx, "newer", content(campaign.OnGrant)))
	f.must(f.Put(ctx, "z-newest", content(campaign.OnGrant)))
	older, err := f.Newest(ctx, "z-newest", 5)
	require.NoError(t, err)
	assert.Equal(t, []purchase.CampaignID{"newer", id}, []purchase.CampaignID{older[0].ID, older[1].ID})
}
