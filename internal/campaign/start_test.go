package campaign_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/campaign/roster"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

func (f *fixture) replaceList(file io.Reader) campaign.Upload {
	f.t.Helper()
	upload, err := f.Upload(f.t.Context(), id, file, campaign.UploadOptions{Replace: true})
	require.NoError(f.t, err)
	return upload
}

func TestUnknownIDsAreShownOddestFirstAndStopTheStart(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.must(f.Put(ctx, id, content(campaign.OnGrant)))
	f.submit(player(1), purchase.Credit{Currency: "gold", Amount: 1})

	upload := f.replaceList(io.MultiReader(players(1, 40), strings.NewReader("p7\n"+strings.Repeat("null\n", 50)+"합계\n")))
	assert.EqualValues(t, 42, upload.NeverSeen)
	require.Len(t, upload.NeverSeenIDs, roster.MaxOddest)
	assert.Equal(t, []roster.Recipient{{User: "null", Line: 43}, {User: "합계", Line: 93}, {User: "p7", Line: 42}, {User: player(2), Line: 3}}, upload.NeverSeenIDs[:4])
	requireRefusal(t, problem.UnknownRecipients, errOf(f.Start(ctx, id, campaign.StartOptions{})))
	requireRefusal(t, problem.CampaignNotStarted, errOf(f.Resume(ctx, id)))

	f.replaceList(players(1, 2))
	requireRefusal(t, problem.UnknownRecipients, errOf(f.Start(ctx, id, campaign.StartOptions{})))
	f.submit(player(2), purchase.Credit{Currency: "gold", Amount: 1})
	f.must(f.Start(ctx, id, campaign.StartOptions{}))
}

func TestOnlyThePreviewedVersionStarts(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	start := func(version int64) error {
		return errOf(f.Start(ctx, id, campaign.StartOptions{Version: version, AllowNewUsers: true}))
	}
	f.must(f.Put(ctx, id, content(campaign.OnGrant)))
	previewed := f.replaceList(players(1, 2))
	sameLength := f.replaceList(players(3, 4))
	requireRefusal(t, problem.CampaignChanged, start(previewed.Version))
	latest := f.must(f.Put(ctx, id, content(campaign.OnClaim)))
	requireRefusal(t, problem.CampaignChanged, start(sameLength.Version))
	assert.Equal(t, campaign.Draft, f.get().State)
	require.NoError(t, start(latest.Version))
	require.NoError(t, start(latest.Version), "a start can be sent again")
}
