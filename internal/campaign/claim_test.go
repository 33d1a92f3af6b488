package campaign_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

func TestOnlyAnAttachedRewardOfOnesOwnCanBeClaimed(t *testing.T) {
	f := newFixture(t)
	f.start(content(campaign.OnGrant), 2)
	f.finish()
	mail := f.onlyMail(player(1))
	assert.EqualValues(t, "granted", mail.RewardState)
	requireRefusal(t, problem.NothingToClaim, errOf(f.Claim(t.Context(), player(1), mail.ID)))
	requireRefusal(t, problem.MailNotFound, errOf(f.Claim(t.Context(), player(2), mail.ID)))
	f.requirePaid(2)
}

func TestAClaimEndsAtExpiryAndWaitsForRoom(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	expiring := content(campaign.OnClaim)
	expiring.ExpiresAt = new(time.Now().Add(time.Hour))
	f.submit(player(1), purchase.Credit{Currency: "gold", Amount: purchase.MaxWhole})
	f.start(expiring, 2)
	f.must(f.Put(ctx, id, expiring))
	f.finish()
	early, late := f.onlyMail(player(1)), f.onlyMail(player(2))
	assert.EqualValues(t, "claimable", early.RewardState)
	requireRefusal(t, problem.BalanceLimit, errOf(f.Claim(ctx, player(1), early.ID)))
	f.requirePaid(0)
	f.submit(player(1), purchase.Debit{Currency: "gold", Amount: 100, Reason: "to make room"})
	first, err := f.Claim(ctx, player(1), early.ID)
	require.NoError(t, err)

	f.exec(`UPDATE campaign_terms SET expires_at = now()`)
	requireRefusal(t, problem.MailExpired, errOf(f.Claim(ctx, player(2), late.ID)))
	again, err := f.Claim(ctx, player(1), early.ID)
	require.NoError(t, err)
	assert.Equal(t, first, again)
	assert.EqualValues(t, "claimed", f.onlyMail(player(1)).RewardState)
	assert.EqualValues(t, "expired", f.onlyMail(player(2)).RewardState)
	f.requirePaid(1)
}

func TestRacingClaimsOfOneMailPayOnceAndGetOneAnswer(t *testing.T) {
	const claimants = 24
	f := newFixture(t)
	withEvents := content(campaign.OnClaim)
	withEvents.PublishEvents = true
	f.start(withEvents, 1)
	f.finish()
	mail := f.onlyMail(player(1)).ID

	// The lock keeps the first claim from winning before the others have begun.
	unlock := f.lock(player(1))
	answers := make([]campaign.Claim, claimants)
	var claims sync.WaitGroup
	defer claims.Wait()
	defer unlock()
	for n := range answers {
		claims.Go(func() {
			var err error
			answers[n], err = f.Claim(t.Context(), player(1), mail)
			assert.NoError(t, err)
		})
	}
	const waitingClaims = `pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`
	require.Eventually(t, func() bool { return f.count(waitingClaims) >= 2 }, time.Minute, time.Millisecond)
	unlock()
	claims.Wait()

	assert.NotZero(t, answers[0].ClaimedAt)
	assert.Equal(t, slices.Repeat(answers[:1], claimants), answers)
	f.requirePaid(1)
	assert.Equal(t, 1, f.count(`outbox_events`))
}

func TestNoClaimIsPaidAfterCancelReturns(t *testing.T) {
	const claimants = 60
	f, ctx := newFixture(t), t.Context()
	f.start(content(campaign.OnClaim), claimants+1)
	f.finish()
	mails := make([]purchase.EntryID, claimants)
	for n := range mails {
		mails[n] = f.onlyMail(player(n + 1)).ID
	}
	results, answered := make([]error, claimants), make(chan struct{}, claimants)
	var claims sync.WaitGroup
	for lane := range 4 {
		claims.Go(func() {
			for n := lane; n < claimants; n += 4 {
				results[n] = errOf(f.Claim(ctx, player(n+1), mails[n]))
				answered <- struct{}{}
			}
		})
	}
	<-answered
	f.must(f.Cancel(ctx, id))
	paid := f.count(`ledger`)
	claims.Wait()

	f.requirePaid(paid)
	for n, err := range results {
		if err == nil {
			paid--
			continue
		}
		requireRefusal(t, problem.MailRecalled, err)
		assert.EqualValues(t, "recalled", f.onlyMail(player(n+1)).RewardState)
	}
	assert.Zero(t, paid, "those who were told yes are those who were paid")
	last := player(claimants + 1)
	requireRefusal(t, problem.MailRecalled, errOf(f.Claim(ctx, last, f.onlyMail(last).ID)))
}
