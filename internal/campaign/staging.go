package campaign

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/campaign/roster"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

const (
	// At most 1.3 MB of ids in memory for each upload.
	stagingBatch   = 10_000
	discardTimeout = 10 * time.Second
)

// staging takes an upload's rows to the database a batch at a time.
type staging struct {
	store  *Store
	id     uuid.UUID
	count  int64
	census roster.Census

	users  []string
	lines  []int32
	shares []share
}

func (s *staging) add(ctx context.Context, row roster.Recipient, amounts []int64) error {
	s.count++
	s.census.Count(row.User)
	s.users, s.lines = append(s.users, string(row.User)), append(s.lines, int32(row.Line))
	if len(amounts) > 0 {
		s.shares = append(s.shares, newShare(amounts))
	}
	if len(s.users) < stagingBatch {
		return nil
	}
	return s.flush(ctx)
}

func (s *staging) flush(ctx context.Context) error {
	_, err := s.store.pool.Exec(ctx, `
		INSERT INTO campaign_uploads (upload_id, users, lines, shares) VALUES ($1, coalesce($2::text[], '{}'), $3, $4)`, s.id, s.users, s.lines, s.shares)
	s.users, s.lines, s.shares = s.users[:0], s.lines[:0], s.shares[:0]
	if err != nil {
		return fmt.Errorf("stage recipients: %w", err)
	}
	return nil
}

// requireStaged fails if rows are missing: a crash of PostgreSQL empties an unlogged table.
func requireStaged(ctx context.Context, tx *txretry.Tx, upload uuid.UUID, count int64) error {
	var staged int64
	err := tx.QueryRow(ctx, `SELECT coalesce(sum(cardinality(users)), 0) FROM campaign_uploads WHERE upload_id = $1`, upload).Scan(&staged)
	if err != nil || staged != count {
		return cmp.Or[error](err, problem.New(problem.UploadInterrupted, "the database restarted during the upload; send the file again"))
	}
	return nil
}

// refuseTwoShares names the lines of users who have been given different amounts,
// which could mean the first, the last or their sum.
func refuseTwoShares(ctx context.Context, tx *txretry.Tx, upload uuid.UUID, users []purchase.UserID) error {
	rows, _ := tx.Query(ctx, `
		SELECT format('line %s: %s has other amounts %s', min(line), to_json(user_id), CASE WHEN min(share) = max(share) THEN 'in the list so far'
		              ELSE 'on line ' || (array_agg(line ORDER BY share = first_share, line))[1] END)
		FROM (SELECT *, first_value(share) OVER (PARTITION BY user_id ORDER BY line) AS first_share
		      FROM (SELECT unnest(users) AS user_id, unnest(lines) AS line, unnest(shares) AS share FROM campaign_uploads WHERE upload_id = $1) AS staged
		      WHERE user_id = ANY($2)) AS repeated
		GROUP BY user_id ORDER BY min(line)`, upload, users)
	faults, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return cmp.Or[error](err, problem.New(problem.InvalidRecipients,
		"nothing was changed. Each player is paid once, so give each one row, with their total.\n%s", strings.Join(faults, "\n")))
}

// oddest picks from the staged rows whose ids the shop has never seen.
func (s *staging) oddest(ctx context.Context) ([]roster.Recipient, error) {
	rows, _ := s.store.pool.Query(ctx, `
		SELECT users, lines, ARRAY(SELECT user_id FROM users known WHERE user_id = ANY(staged.users))
		FROM campaign_uploads staged WHERE upload_id = $1 ORDER BY lines[1]`, s.id)
	var known []string
	_, err := pgx.ForEachRow(rows, []any{&s.users, &s.lines, &known}, func() error {
		slices.Sort(known)
		for i, user := range s.users {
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
