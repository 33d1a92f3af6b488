package campaign

import (
	"context"
	"io"
	"time"

	"github.com/google/uuid"

	"github.com/purchased/purchased/internal/campaign/roster"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

const (
	// MaxUploadTime bounds an upload. What is staged for twice as long is abandoned.
	MaxUploadTime = time.Hour

	// About 30 ms of work, which is how long a recipient's purchase may have to wait.
	chunkSize = 500
	// The most chunks of one campaign in flight, over all instances.
	laneCount = 8
)

const (
	// The planner cannot see how long the arrays are. A sort is right at any size.
	bulkSettingsSQL = `SELECT set_config('enable_hashagg', 'off', true), set_config('work_mem', '64MB', true)`

	// enlistSQL deals the users and shares of a relation named joining to the
	// lanes of campaign $1, as round $2, in chunks of $3 over $4 lanes.
	enlistSQL = `
chunks AS (
    INSERT INTO campaign_chunks (campaign_id, round, lane, users, shares)
    SELECT $1::text, $2::integer, run % $4::integer, array_agg(user_id ORDER BY place), array_agg(share ORDER BY place) FILTER (WHERE share IS NOT NULL)
    FROM (SELECT user_id, share, row_number() OVER by_id AS place, (row_number() OVER by_id - 1) / $3::integer AS run
          FROM joining WINDOW by_id AS (ORDER BY user_id ROWS UNBOUNDED PRECEDING)) AS numbered
    GROUP BY run ORDER BY run
    RETURNING lane, users),
lanes AS (
    INSERT INTO campaign_lanes (campaign_id, lane, waiting)
    SELECT $1::text, lane, sum(cardinality(users)) FROM chunks GROUP BY lane
    ON CONFLICT (campaign_id, lane) DO UPDATE SET waiting = campaign_lanes.waiting + excluded.waiting)`
)

// comparedSQL says, of each user, whether the list of campaign $1 and the upload
// in the given parameter have it, and whether they give it several shares.
func comparedSQL(upload string) string {
	return `
SELECT user_id, bool_or(listed) AS listed, bool_or(NOT listed) AS uploaded, min(share) AS share, min(share) <> max(share) AS differs FROM (
    SELECT unnest(users) AS user_id, unnest(shares) AS share, true AS listed FROM campaign_chunks WHERE campaign_id = $1::text AND round = 0
    UNION ALL
    SELECT unnest(users), unnest(shares), false FROM campaign_uploads WHERE upload_id = ` + upload + `) AS every
GROUP BY user_id`
}

// UploadOptions say how to take a file.
type UploadOptions struct {
	roster.Format
	// Replace makes the file the whole list, instead of adding to it.
	Replace bool
}

// An Upload is what a file did to a list.
type Upload struct {
	Added      int64 `json:"added"`
	Duplicates int64 `json:"duplicates"`
	// NeverSeen counts the added ids that the shop has had no request for.
	NeverSeen int64 `json:"never_seen"`
	// NeverSeenIDs are some of the file's such ids, the oddest first.
	NeverSeenIDs []roster.Recipient `json:"never_seen_ids"`
	// Version is the campaign's, with this file in it.
	Version int64 `json:"version"`
	roster.Layout
}

// Upload adds all of a file's recipients to a draft, or none. After the start,
// it accepts only a file that changes nothing.
func (s *Store) Upload(ctx context.Context, id purchase.CampaignID, file io.Reader, options UploadOptions) (Upload, error) {
	ctx, cancel := context.WithTimeout(ctx, MaxUploadTime)
	defer cancel()
	c, err := s.Get(ctx, id)
	if err != nil {
		return Upload{}, err
	}
	staged := staging{store: s, id: uuid.New()}
	defer staged.discard(ctx)
	layout, err := roster.Read(file, options.Format, c.rowAmounts(), func(row roster.Recipient, own []int64) error { return staged.add(ctx, row, own) })
	if err != nil {
		return Upload{}, err
	}
	if err := staged.flush(ctx); err != nil {
		return Upload{}, err
	}
	release, err := s.awaitBulkTurn(ctx)
	if err != nil {
		return Upload{}, err
	}
	defer release()
	upload, err := s.merge(ctx, &c, staged.id, staged.count, options.Replace)
	upload.Duplicates, upload.Layout = staged.count-upload.Added, layout
	if err == nil && upload.NeverSeen > 0 {
		upload.NeverSeenIDs, err = staged.oddest(ctx)
	}
	return upload, err
}

// merge takes a staged file, which was read for the campaign as it was then, into the list.
func (s *Store) merge(ctx context.Context, then *Campaign, upload uuid.UUID, count int64, replace bool) (Upload, error) {
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (result Upload, err error) {
		tx.Queue(bulkSettingsSQL)
		if err := requireStaged(ctx, tx, upload, count); err != nil {
			return result, err
		}
		c, err := lockIfDraft(ctx, tx, then.ID)
		switch {
		case err != nil:
			return result, err
		case !c.readsFilesAs(&then.Content):
			return result, problem.New(problem.CampaignChanged, "the reward of campaign %q was changed during the upload; send the file again", c.ID)
		case c.State != Draft:
			return Upload{Version: c.Version}, refuseChange(ctx, tx, &c, upload, replace)
		case replace:
			clearList(tx, c.ID)
		}
		var ambiguous []purchase.UserID
		err = tx.QueryRow(ctx, `
			WITH compared AS (`+comparedSQL("$5")+`), joining AS (SELECT user_id, share FROM compared WHERE NOT listed), `+enlistSQL+`
			SELECT coalesce(sum(cardinality(users)), 0),
			       coalesce(sum(cardinality(users) - (SELECT count(*) FROM users known WHERE user_id = ANY(chunks.users))), 0),
			       ARRAY(SELECT user_id FROM compared WHERE differs LIMIT 10)
			FROM chunks`, c.ID, 0, chunkSize, laneCount, upload).Scan(&result.Added, &result.NeverSeen, &ambiguous)
		switch {
		case err != nil:
			return result, err
		case len(ambiguous) > 0:
			return result, refuseTwoShares(ctx, tx, upload, ambiguous)
		}
		result.Version, err = s.recount(ctx, tx, &c, false)
		return result, err
	}, readCommitted)
}

// ListEveryone makes all the players that the shop knows by now the whole list
// of a draft. After the start it changes nothing.
func (s *Store) ListEveryone(ctx context.Context, id purchase.CampaignID) (Upload, error) {
	release, err := s.awaitBulkTurn(ctx)
	if err != nil {
		return Upload{}, err
	}
	defer release()
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (result Upload, err error) {
		c, err := lockIfDraft(ctx, tx, id)
		switch {
		case err != nil:
			return result, err
		case c.RewardColumns.Len() > 0:
			return result, problem.Invalidf("campaign %q takes its amounts from the columns of a file, so its list must be that file", id)
		case c.State != Draft && c.AllPlayers:
			return Upload{Version: c.Version}, nil
		case c.State != Draft:
			return result, problem.New(problem.CampaignStarted, "campaign %q is %s and its list, from a file, is frozen; send to all players under another campaign id", id, c.State)
		}
		tx.Queue(bulkSettingsSQL)
		clearList(tx, id)
		err = tx.QueryRow(ctx, `
			WITH joining AS (SELECT user_id, NULL::text AS share FROM users ORDER BY user_id LIMIT $5), `+enlistSQL+`
			SELECT coalesce(sum(cardinality(users)), 0) FROM chunks`, id, 0, chunkSize, laneCount, roster.MaxRecipients+1).Scan(&result.Added)
		if err == nil {
			result.Version, err = s.recount(ctx, tx, &c, true)
		}
		return result, err
	}, readCommitted)
}

// lockIfDraft takes no lock on a frozen list, so that comparing with it holds up no delivery.
func lockIfDraft(ctx context.Context, tx *txretry.Tx, id purchase.CampaignID) (Campaign, error) {
	if c, err := get(ctx, tx, id); err != nil || c.State != Draft {
		return c, err
	}
	return lock(ctx, tx, id)
}

func clearList(tx *txretry.Tx, id purchase.CampaignID) {
	tx.Queue(`DELETE FROM campaign_chunks WHERE campaign_id = $1`, id)
	tx.Queue(`DELETE FROM campaign_lanes WHERE campaign_id = $1`, id)
}

func refuseChange(ctx context.Context, tx *txretry.Tx, c *Campaign, upload uuid.UUID, replace bool) error {
	var extra, missing, changed int64
	err := tx.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE NOT listed), count(*) FILTER (WHERE NOT uploaded), count(*) FILTER (WHERE differs)
		FROM (`+comparedSQL("$2")+`) AS compared`, c.ID, upload).Scan(&extra, &missing, &changed)
	if err != nil || extra+changed == 0 && (missing == 0 || !replace) {
		return err
	}
	return problem.New(problem.CampaignStarted,
		"campaign %q is %s and its list is frozen, but this file adds %d ids, leaves out %d and changes the amounts of %d; send the rest under another campaign id",
		c.ID, c.State, extra, missing, changed)
}

// recount brings a draft's counts and totals up to date with its list, and returns its new version.
func (s *Store) recount(ctx context.Context, tx *txretry.Tx, before *Campaign, allPlayers bool) (int64, error) {
	tx.Queue(`
		UPDATE campaign_terms SET all_players = $2, version = version + 1,
		    recipients = (SELECT coalesce(sum(waiting), 0) FROM campaign_lanes WHERE campaign_id = $1),
		    share_totals = ARRAY(
		        SELECT (SELECT coalesce(sum(split_part(share, ' ', place)::bigint), 0)
		                FROM (SELECT unnest(shares) AS share FROM campaign_chunks WHERE campaign_id = $1) AS listed)
		        FROM generate_series(1, $3::integer) AS place ORDER BY place)
		WHERE campaign_id = $1`, before.ID, allPlayers, before.RewardColumns.Len())
	after, err := s.changed(ctx, tx, ActionUpload, before)
	if err == nil && after.Recipients > roster.MaxRecipients {
		err = problem.New(problem.InvalidRecipients, "this would make more than the limit of %d recipients", roster.MaxRecipients)
	}
	return after.Version, err
}
