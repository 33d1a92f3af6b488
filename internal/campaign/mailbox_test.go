package campaign_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// notes adds so many mails to the first player's mailbox, with ids in no order.
func (f *fixture) notes(count int) {
	f.t.Helper()
	_, err := f.pool.Exec(f.t.Context(), `
		INSERT INTO mailbox (mail_id, created_at, user_id, subject, body)
		SELECT gen_random_uuid(), now(), $1, 'Note', 'Text' FROM generate_series(1, $2)`, player(1), count)
	require.NoError(f.t, err)
}

// mail pages through the first player's mailbox.
func (f *fixture) mail(filter notifier.Filter, pageSize int) (all []notifier.Mail) {
	f.t.Helper()
	for before := (notifier.MailID{}); ; before = all[len(all)-1].ID {
		page, err := f.Mailbox().List(f.t.Context(), player(1), filter, before, pageSize)
		require.NoError(f.t, err)
		if all = append(all, page...); len(page) < pageSize {
			return all
		}
	}
}

func (f *fixture) summary() notifier.Summary {
	f.t.Helper()
	summary, err := f.Mailbox().Summary(f.t.Context(), player(1))
	require.NoError(f.t, err)
	return summary
}

// send delivers another campaign to the first player.
func (f *fixture) send(name purchase.CampaignID, c campaign.Content) {
	f.t.Helper()
	f.must(f.Put(f.t.Context(), name, c))
	require.NoError(f.t, errOf(f.Upload(f.t.Context(), name, players(1, 1), campaign.UploadOptions{})))
	f.must(f.Start(f.t.Context(), name, anyone))
	require.True(f.t, f.step())
}

func TestMailIsReadFilteredAndDeleted(t *testing.T) {
	f, ctx, user := newFixture(t), t.Context(), player(1)
	box := f.Mailbox()
	f.send("granted", content(campaign.OnGrant))
	f.send("open", content(campaign.OnClaim))
	f.send("recalled", content(campaign.OnClaim))
	assert.Len(t, f.mail(notifier.ClaimableMail, 1), 2)
	f.must(f.Cancel(ctx, "recalled"))
	all := f.mail(notifier.AllMail, 2)
	recalled, open, granted := all[0], all[1], all[2]
	assert.Equal(t, notifier.Summary{Unread: 3, Claimable: 1}, f.summary())

	read, err := box.MarkRead(ctx, user, open.ID)
	require.NoError(t, err)
	require.NotNil(t, read.ReadAt)
	again, err := box.MarkRead(ctx, user, open.ID)
	require.NoError(t, err)
	assert.Equal(t, read, again)
	assert.Equal(t, []notifier.Mail{recalled, read, granted}, f.mail(notifier.AllMail, 1))
	assert.Equal(t, []notifier.Mail{recalled, granted}, f.mail(notifier.UnreadMail, 1))
	assert.Equal(t, []notifier.Mail{read}, f.mail(notifier.ClaimableMail, 1))
	assert.Equal(t, notifier.Summary{Unread: 2, Claimable: 1}, f.summary())

	requireRefusal(t, problem.MailClaimable, box.Delete(ctx, user, open.ID))
	requireRefusal(t, problem.MailNotFound, box.Delete(ctx, player(2), granted.ID))
	requireRefusal(t, problem.MailNotFound, errOf(box.MarkRead(ctx, player(2), granted.ID)))
	require.NoError(t, errOf(f.Claim(ctx, user, open.ID)))
	for _, mail := range []notifier.Mail{open, recalled, recalled} {
		require.NoError(t, box.Delete(ctx, user, mail.ID))
	}
	requireRefusal(t, problem.MailNotFound, errOf(box.MarkRead(ctx, user, recalled.ID)))
	assert.Equal(t, []notifier.Mail{granted}, f.mail(notifier.AllMail, 5))
	assert.Equal(t, notifier.Summary{Unread: 1}, f.summary())
	f.requirePaid(2)
}

func TestCountsStayExactWhileALargeMailboxIsFiled(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.send("open", content(campaign.OnClaim))
	f.notes(600)
	before := f.mail(notifier.AllMail, 250)

	var clients sync.WaitGroup
	for range 3 { // all change the same mails
		clients.Go(func() {
			for _, mail := range before[:10] {
				assert.NoError(t, errOf(f.Mailbox().MarkRead(ctx, player(1), mail.ID)))
				assert.NoError(t, errOf(f.Mailbox().Summary(ctx, player(1))))
			}
		})
	}
	clients.Wait()
	assert.Zero(t, f.count(`ONLY mailbox`), "counting again would go through them all")
	assert.Equal(t, before[10:], f.mail(notifier.UnreadMail, 250))

	f.notes(5) // late ones, whose ids are among those of the filed
	assert.Equal(t, notifier.Summary{Unread: 596, Claimable: 1}, f.summary())
	assert.Len(t, f.mail(notifier.AllMail, 250), 606)
	f.requirePaid(0)
}

func TestClaimAllHasOneOutcomeForItsKey(t *testing.T) {
	f, ctx, user := newFixture(t), t.Context(), player(1)
	gems := content(campaign.OnClaim)
	gems.Reward = purchase.Goods{Currencies: map[purchase.Currency]purchase.Amount{"gem": 1}}
	f.send("a", content(campaign.OnClaim))
	f.send("b", content(campaign.OnClaim))
	f.send("granted", content(campaign.OnGrant))
	f.send("too-much", gems)
	f.submit(user, purchase.Credit{Currency: "gem", Amount: purchase.MaxWhole})

	answers := make([]campaign.Claims, 4)
	var clients sync.WaitGroup
	for i := range answers {
		clients.Go(func() {
			var err error
			answers[i], err = f.ClaimAll(ctx, user, "key")
			assert.NoError(t, err)
		})
	}
	clients.Wait()
	want := campaign.Claims{Claimed: 2, Lines: []purchase.Line{
		{Asset: purchase.Asset{Currency: "gold"}, Change: 200, Balance: new(purchase.Amount(300))},
		{Asset: purchase.Asset{Item: "potion"}, Change: 4, Balance: new(purchase.Amount(6))},
	}, Refused: answers[0].Refused}
	require.Len(t, want.Refused, 1)
	assert.Equal(t, problem.BalanceLimit, want.Refused[0].Code)
	assert.Equal(t, f.mail(notifier.ClaimableMail, 5)[0].ID, want.Refused[0].Mail)
	f.send("later", content(campaign.OnClaim))
	replay, err := f.ClaimAll(ctx, user, "key")
	require.NoError(t, err)
	firsts := 0
	for _, answer := range slices.Concat(answers, []campaign.Claims{replay}) {
		if want.Replayed = answer.Replayed; !answer.Replayed {
			firsts++
		}
		assert.Equal(t, want, answer)
	}
	assert.Equal(t, 1, firsts)
	assert.EqualValues(t, 2, f.summary().Claimable)
	f.requirePaid(3)
}

func TestClaimAllRacesWithSingleClaims(t *testing.T) {
	f, ctx, user := newFixture(t), t.Context(), player(1)
	for _, name := range []purchase.CampaignID{"a", "b", "c"} {
		f.send(name, content(campaign.OnClaim))
	}
	var clients sync.WaitGroup
	for _, mail := range f.mail(notifier.ClaimableMail, 5) {
		clients.Go(func() { assert.NoError(t, errOf(f.Claim(ctx, user, mail.ID))) })
		clients.Go(func() { assert.NoError(t, errOf(f.ClaimAll(ctx, user, purchase.Key(mail.CampaignID)))) })
	}
	clients.Wait()
	f.requirePaid(3)
}

func TestAnInstanceOfTheFirstReleaseIsFencedOff(t *testing.T) {
	f := newFixture(t)
	for _, sql := range []string{
		`SELECT reward FROM campaigns JOIN campaign_chunks USING (campaign_id)`,
		`SELECT c.subject FROM mailbox LEFT JOIN campaigns c USING (campaign_id)`,
		`SELECT state FROM campaign_progress`,
		`INSERT INTO campaigns VALUES ('a', '', '', '{}', 'grant', NULL, false) ON CONFLICT (campaign_id) DO UPDATE SET body = '' WHERE campaigns.state = 'draft'`,
	} {
		assert.ErrorContains(t, errOf(f.pool.Exec(t.Context(), sql)), "SQLSTATE 57P03", sql)
	}
}

func TestACopyWithoutItsMarkerBringsNoDeletedReceiptBack(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	ids := purchase.NewIDSeries(time.Now())
	receipt := ids.Next()
	deliver := func() {
		_, err := txretry.Run(ctx, f.pool, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
			return struct{}{}, notifier.BuiltInTemplates().DeliverReceipts(ctx, tx, []outbox.Event{{
				ID: receipt.String(), Type: purchase.EventCompleted, Time: receipt.Time(),
				Data: fmt.Appendf(nil, `{"purchase_id":%q,"user_id":%q,"item_id":"tea","item_name":"Tea","quantity":1,"currency":"gold","total":2}`, receipt, player(1)),
			}})
		})
		require.NoError(t, err)
	}
	deliver()
	assert.Equal(t, "You bought 1 × Tea for 2 gold.", f.onlyMail(player(1)).Body)
	require.NoError(t, f.Mailbox().Delete(ctx, player(1), receipt))
	deliver()
	assert.Empty(t, f.mail(notifier.AllMail, 5))
}
