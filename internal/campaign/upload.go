package campaign

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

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
	// At most 1.3 MB of ids in memory for each upload.
	stagingBatch   = 10_000
	discardTimeout = 10 * time.Second
)

const (
	// The planner cannot see how long the arrays are. A sort is right at any size.
	bulkSettingsSQL = `SELECT set_config('enable_hashagg', 'off', true), set_config('work_mem', '64MB', true)`

	// enlistSQL deals the users of a relation named joining to the lanes of
	// campaign $1, as round $2, in chunks of $3 over $4 lanes.
	enlistSQL = `
chunks AS (
    INSERT INTO campaign_chunks (campaign_id, round, lane, users)
    SELECT $1::text, $2::integer, run % $4::integer, array_agg(user_id ORDER BY place)
    FROM (SELECT user_id, row_number() OVER by_id AS place, (row_number() OVER by_id - 1) / $3::integer AS run
          FROM joining WINDOW by_id AS (ORDER BY user_id ROWS UNBOUNDED PRECEDING)) AS numbered
    GROUP BY run ORDER BY run
    RETURNING lane, users),
lanes AS (
    INSERT INTO campaign_lanes (campaign_id, lane, waiting)
    SELECT $1::text, lane, sum(cardinality(users)) FROM chunks GROUP BY lane
    ON CONFLICT (campaign_id, lane) DO UPDATE SET waiting = campaign_lanes.waiting + excluded.waiting)`
)

// comparedSQL says, of each user, whether the list of campaign $1 and the
// upload in the given parameter have it.
func comparedSQL(upload string) string {
	return `
SELECT user_id, bool_or(listed) AS listed, bool_or(NOT listed) AS uploaded FROM (
    SELECT unnest(users) AS user_id, true AS listed FROM campaign_chunks WHERE campaign_id = $1::text AND round = 0
    UNION ALL
    SELECT unnest(users), false FROM campaign_uploads WHERE upload_id = ` + upload + `) AS every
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
	if _, err := s.Get(ctx, id); err != nil {
		return Upload{}, err
	}
	staged := staging{store: s, id: uuid.New()}
	defer staged.discard(ctx)
	layout, err := roster.Read(file, options.Format, func(row roster.Recipient) error { return staged.add(ctx, row) })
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
	upload, err := s.merge(ctx, id, staged.id, staged.count, options.Replace)
	upload.Duplicates, upload.Layout = staged.count-upload.Added, layout
	if err == nil && upload.NeverSeen > 0 {
		upload.NeverSeenIDs, err = staged.oddest(ctx)
	}
	return upload, err
}

func (s *Store) merge(ctx context.Context, id purchase.CampaignID, upload uuid.UUID, count int64, replace bool) (Upload, error) {
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (Upload, error) {
		tx.Queue(bulkSettingsSQL)
		var staged int64
		err := tx.QueryRow(ctx, `SELECT coalesce(sum(cardinality(users)), 0) FROM campaign_uploads WHERE upload_id = $1`, upload).Scan(&staged)
		if err != nil || staged != count {
			// A crash of PostgreSQL empties an unlogged table.
			return Upload{}, cmp.Or[error](err, problem.New(problem.UploadInterrupted, "the database restarted during the upload; send the file again"))
		}
		// A frozen list needs no lock, so comparing with it holds up no delivery.
		c, err := get(ctx, tx, id)
		if err == nil && c.State == Draft {
			c, err = lock(ctx, tx, id)
		}
		switch {
		case err != nil:
			return Upload{}, err
		case c.State != Draft:
			return Upload{Version: c.Version}, refuseChange(ctx, tx, &c, upload, replace)
		default:
			return extend(ctx, tx, id, upload, replace)
		}
	}, readCommitted)
}

func refuseChange(ctx context.Context, tx *txretry.Tx, c *Campaign, upload uuid.UUID, replace bool) error {
	var extra, missing int64
	err := tx.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE NOT listed), count(*) FILTER (WHERE NOT uploaded) FROM (`+comparedSQL("$2")+`) AS compared`,
		c.ID, upload).Scan(&extra, &missing)
	if err != nil || extra == 0 && (missing == 0 || !replace) {
		return err
	}
	return problem.New(problem.CampaignStarted, "campaign %q is %s and its list is frozen, but this file adds %d ids and leaves out %d; send to new ids under another campaign id",
		c.ID, c.State, extra, missing)
}

func extend(ctx context.Context, tx *txretry.Tx, id purchase.CampaignID, upload uuid.UUID, replace bool) (result Upload, err error) {
	if replace {
		tx.Queue(`DELETE FROM campaign_chunks WHERE campaign_id = $1`, id)
		tx.Queue(`DELETE FROM campaign_lanes WHERE campaign_id = $1`, id)
	}
	err = tx.QueryRow(ctx, `
		WITH joining AS (SELECT user_id FROM (`+comparedSQL("$5")+`) AS compared WHERE NOT listed), `+enlistSQL+`
		SELECT coalesce(sum(cardinality(users)), 0),
		       coalesce(sum(cardinality(users) - (SELECT count(*) FROM users known WHERE user_id = ANY(chunks.users))), 0)
		FROM chunks`, id, 0, chunkSize, laneCount, upload).Scan(&result.Added, &result.NeverSeen)
	if err != nil {
		return result, err
	}
	var total int64
	err = tx.QueryRow(ctx, `
		UPDATE campaigns SET recipients = (SELECT sum(waiting) FROM campaign_lanes WHERE campaign_id = $1)
		WHERE campaign_id = $1 RETURNING recipients, version`, id).Scan(&total, &result.Version)
	if err == nil && total > roster.MaxRecipients {
		err = problem.New(problem.InvalidRecipients, "this file would make %d recipients; the limit is %d", total, roster.MaxRecipients)
	}
	return result, err
}

// staging takes an upload's ids to the database a batch at a time.
type staging struct {
	store  *Store
	id     uuid.UUID
	batch  []string
	lines  []int32
	count  int64
	census roster.Census
}

func (s *staging) add(ctx context.Context, row roster.Recipient) error {
	s.count++
	s.census.Count(row.User)
	if s.batch, s.lines = append(s.batch, string(row.User)), append(s.lines, int32(row.Line)); len(s.batch) < stagingBatch {
		return nil
	}
	return s.flush(ctx)
}

func (s *staging) flush(ctx context.Context) error {
	_, err := s.store.pool.Exec(ctx, `INSERT INTO campaign_uploads (upload_id, users, lines) VALUES ($1, coalesce($2::text[], '{}'), $3)`, s.id, s.batch, s.lines)
	s.batch, s.lines = s.batch[:0], s.lines[:0]
	if err != nil {
		return fmt.Errorf("stage recipients: %w", err)
	}
	return nil
}

// oddest picks from the staged rows whose ids the shop has never seen.
func (s *staging) oddest(ctx context.Context) ([]roster.Recipient, error) {
	rows, _ := s.store.pool.Query(ctx, `
		SELECT users, lines, ARRAY(SELECT user_id FROM users known WHERE user_id = ANY(staged.users))
		FROM campaign_uploads staged WHERE upload_id = $1 ORDER BY lines[1]`, s.id)
	var known []string
	_, err := pgx.ForEachRow(rows, []any{&s.batch, &s.lines, &known}, func() error {
		slices.Sort(known)
		for i, user := range s.batch {
			if _, found := slices.BinarySearch(known, user); !found {
				s.census.Unknown(roster.Recipient{User: purchase.UserID(user), Line: int(s.lines[i])})
			}
		}
		return nil
	})
	return s.census.Oddest(), err
}

func (s *staging) discard(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardTimeout)
	defer cancel()
	_, _ = s.store.pool.Exec(ctx, `DELETE FROM campaign_uploads WHERE upload_id = $1`, s.id) // or else PruneUploads does
}

// PruneUploads removes what a process that died during an upload had staged.
func (s *Store) PruneUploads(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM campaign_uploads WHERE staged_at < now() - $1::interval`, 2*MaxUploadTime)
	return err
}
