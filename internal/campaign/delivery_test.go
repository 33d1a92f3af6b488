package campaign_test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry/txretrytest"
)

func TestUploadsAddUpAndFreezeAtTheStart(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	upload := func(file io.Reader, replace bool) ([3]int64, error) {
		u, err := f.Upload(ctx, id, file, campaign.UploadOptions{Replace: replace})
		return [3]int64{u.Added, u.Duplicates, u.NeverSeen}, err
	}
	expect := func(file io.Reader, replace bool, want [3]int64) {
		t.Helper()
		got, err := upload(file, replace)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	requireRefusal(t, problem.CampaignNotFound, errOf(upload(players(1, 1), false)))
	f.must(f.Put(ctx, id, content(campaign.OnGrant)))
	requireRefusal(t, problem.NoRecipients, errOf(f.Start(ctx, id, anyone)))
	f.submit(player(2), purchase.Credit{Currency: "gold", Amount: 1})

	expect(players(50, 60), false, [3]int64{11, 0, 11})
	expect(strings.NewReader("user_id\np00001\np00002\np00001"), true, [3]int64{2, 1, 1})
	expect(players(2, 5), false, [3]int64{3, 1, 3})
	requireRefusal(t, problem.InvalidRecipients, errOf(upload(io.MultiReader(players(1, 12_000), strings.NewReader("1.2E+17")), false)))
	assert.EqualValues(t, 5, f.must(f.Start(ctx, id, anyone)).Recipients)

	expect(players(1, 5), true, [3]int64{0, 5, 0})
	expect(players(1, 3), false, [3]int64{0, 3, 0})
	requireRefusal(t, problem.CampaignStarted, errOf(upload(players(1, 3), true)))
	requireRefusal(t, problem.CampaignStarted, errOf(upload(players(1, 6), false)))
	requireRefusal(t, problem.CampaignStarted, errOf(f.Put(ctx, id, content(campaign.OnClaim))))
	f.must(f.Put(ctx, id, content(campaign.OnGrant)))
	f.finish()
	f.requirePaid(5)
	assert.Zero(t, f.count(`campaign_uploads`))
}

func TestStalledUploadsHoldNothing(t *testing.T) {
	f := newFixture(t)
	f.must(f.Put(t.Context(), id, content(campaign.OnGrant)))
	var uploads sync.WaitGroup
	defer uploads.Wait()
	for range 2 * f.pool.Config().MaxConns {
		file, client := io.Pipe()
		defer client.CloseWithError(io.ErrUnexpectedEOF)
		uploads.Go(func() {
			assert.ErrorIs(t, errOf(f.Upload(t.Context(), id, file, campaign.UploadOptions{})), io.ErrUnexpectedEOF)
		})
		_, err := io.Copy(client, players(100, 110))
		require.NoError(t, err)
	}
	f.start(content(campaign.OnGrant), 3)
	f.finish()
	f.requirePaid(3)
}

func TestPauseResumeAndCancel(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.start(content(campaign.OnGrant), 1200)
	require.True(t, f.step())
	for range 2 {
		assert.Equal(t, campaign.Paused, f.must(f.Pause(ctx, id)).State)
	}
	assert.False(t, f.step())
	for range 2 {
		assert.Equal(t, campaign.Running, f.must(f.Start(ctx, id, anyone)).State)
	}
	require.True(t, f.step())
	for range 2 {
		assert.Equal(t, campaign.Cancelled, f.must(f.Cancel(ctx, id)).State)
	}
	requireRefusal(t, problem.CampaignCancelled, errOf(f.Start(ctx, id, anyone)))
	assert.False(t, f.step())
	assert.Less(t, f.get().Delivered, int64(1200))
	f.requirePaid(int(f.get().Delivered))
}

func TestAFullWalletFailsAloneAndCanBeRetried(t *testing.T) {
	f := newFixture(t)
	f.submit(player(2), purchase.Credit{Currency: "gold", Amount: purchase.MaxWhole})
	withEvents := content(campaign.OnGrant)
	withEvents.PublishEvents = true
	f.start(withEvents, 3)
	assert.EqualValues(t, 1, f.finish().Failed)
	failures, err := f.Failures(t.Context(), id, "", 10)
	require.NoError(t, err)
	require.Len(t, failures, 1)
	assert.Equal(t, campaign.Failure{User: player(2), Code: problem.BalanceLimit, Detail: failures[0].Detail}, failures[0])
	f.requirePaid(2)
	assert.Equal(t, 2, f.count(`outbox_events WHERE type = 'reward.granted'`))

	f.submit(player(2), purchase.Debit{Currency: "gold", Amount: 100, Reason: "to make room"})
	f.must(f.Retry(t.Context(), id))
	assert.Zero(t, f.finish().Failed)
	f.requirePaid(3)
	assert.Equal(t, 1, f.count(`outbox_events WHERE aggregate = 'p00002' AND event_id = '`+purchase.RewardEventID(id, player(2))+`'`))
}

func TestALockedRecipientHoldsUpNobodyAndIsPaidLater(t *testing.T) {
	f := newFixture(t)
	unlock := f.lock(player(20))
	f.start(content(campaign.OnGrant), 60)
	waiting := f.workUntil(func(c campaign.Campaign) bool { return c.Delivered == 59 })
	assert.Equal(t, campaign.Running, waiting.State)
	unlock()
	assert.Zero(t, f.finish().Failed)
	f.requirePaid(60)
}

func TestARecipientWhoStaysLockedFailsAsBusyAndCanBeRetried(t *testing.T) {
	f := newFixture(t)
	unlock := f.lock(player(2))
	f.start(content(campaign.OnGrant), 3)
	f.workUntil(func(c campaign.Campaign) bool { return c.Delivered == 2 })
	f.exec(fmt.Sprintf(`UPDATE campaign_chunks SET round = %d WHERE round > 0`, campaign.BusyRounds-1))
	require.EqualValues(t, 1, f.finish().Failed)
	assert.Equal(t, 1, f.count(fmt.Sprintf(`campaign_chunks WHERE round = %d`, campaign.BusyRounds)), "the last round was tried")
	failures, err := f.Failures(t.Context(), id, "", 10)
	require.NoError(t, err)
	require.Len(t, failures, 1)
	assert.Equal(t, campaign.Failure{User: player(2), Code: problem.RecipientBusy, Detail: failures[0].Detail}, failures[0])
	f.requirePaid(2)

	unlock()
	f.must(f.Retry(t.Context(), id))
	assert.Zero(t, f.finish().Failed)
	f.requirePaid(3)
}

func TestEventsWaitForRoomInTheOutbox(t *testing.T) {
	f := newFixture(t)
	f.exec(`INSERT INTO outbox_events (event_id, type, data) SELECT n, 'other', '{}' FROM generate_series(1, 1000) n`)
	withEvents := content(campaign.OnGrant)
	withEvents.PublishEvents = true
	f.start(withEvents, 3)
	require.True(t, f.step())
	assert.Zero(t, f.get().Delivered)
	f.exec(`DELETE FROM outbox_events`)
	f.finish()
	assert.Equal(t, 3, f.count(`outbox_events WHERE type = 'reward.granted'`))
}

func TestLostAttemptsLeaveNothingBehind(t *testing.T) {
	for _, delivery := range []campaign.Delivery{campaign.OnGrant, campaign.OnClaim} {
		t.Run(string(delivery), func(t *testing.T) {
			f := newFixture(t)
			losing := txretrytest.New(t, f.pool)
			f.Store, f.worker = campaign.NewStore(losing.Pool), &campaign.Worker{Pool: losing.Pool}
			withEvents := content(delivery)
			withEvents.PublishEvents = true
			f.start(withEvents, 3)
			before := losing.Retries()
			assert.EqualValues(t, 3, f.finish().Delivered)
			assert.Greater(t, losing.Retries(), before)
			for n := 1; n <= 3 && delivery == campaign.OnClaim; n++ {
				require.NoError(t, errOf(f.Claim(t.Context(), player(n), f.onlyMail(player(n)).ID)))
			}
			f.requirePaid(3)
			assert.Equal(t, 3, f.count(`outbox_events`))
		})
	}
}

func TestWorkersSideBySideDoNotConflict(t *testing.T) {
	f := newFixture(t)
	f.start(content(campaign.OnGrant), 4000)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for worked, err := true, error(nil); worked && assert.NoError(t, err); {
				worked, err = f.worker.Step(t.Context())
			}
		})
	}
	workers.Wait()
	f.finish()
	f.requirePaid(4000)
	assert.Zero(t, f.count(`ledger WHERE attempts > 1`))
}

func TestAWorkerThatLostItsLaneChangesNothing(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.start(content(campaign.OnGrant), 3)
	beforePause, err := campaign.TakeTurn(ctx, f.pool)
	require.NoError(t, err)
	f.must(f.Pause(ctx, id))
	require.NoError(t, beforePause())
	f.requirePaid(0)

	f.must(f.Start(ctx, id, anyone))
	overtaken, err := campaign.TakeTurn(ctx, f.pool)
	require.NoError(t, err)
	f.exec(`UPDATE campaign_lanes SET due_at = now()`)
	current, err := campaign.TakeTurn(ctx, f.pool)
	require.NoError(t, err)
	require.NoError(t, overtaken())
	f.requirePaid(0)
	require.NoError(t, current())
	require.NoError(t, current())
	f.requirePaid(3)
}

func TestTheMarkerAloneStopsASecondPayment(t *testing.T) {
	f := newFixture(t)
	f.start(content(campaign.OnGrant), 3)
	f.finish()
	f.exec(`UPDATE campaign_lanes SET chunk = 0, waiting = 3, due_at = now()`)
	assert.EqualValues(t, 3, f.finish().Delivered)
	f.requirePaid(3)
}
