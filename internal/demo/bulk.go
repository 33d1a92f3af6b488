package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/demo/wrong"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// The designs for bulk mail.
const (
	MarkerPerBatch     Design = "marker per batch"
	MarkerPerRecipient Design = "marker per recipient (purchased)"
)

const (
	recipients = 1000
	failsAt    = 600
	rewardGold = 100
)

// A BulkResult is what came of one reward mail to each recipient, read from the tables.
type BulkResult struct {
	Design    Design `json:"design"`
	Failures  int    `json:"failures"`
	Mails     int    `json:"mails"`
	PaidOnce  int    `json:"paid_once"`
	PaidTwice int    `json:"paid_twice"`
	Unpaid    int    `json:"unpaid"`
}

// The first mail to one recipient fails as on a full disk. Sequences do the
// counting, because the rollback does not undo them.
const bulkFaultSQL = `
CREATE TABLE sent_batches (batch text PRIMARY KEY);
CREATE SEQUENCE tries;
CREATE SEQUENCE failures;
CREATE FUNCTION fail_once() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF nextval('tries') = 1 THEN
        PERFORM nextval('failures');
        RAISE disk_full;
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER fail_once BEFORE INSERT ON mailbox FOR EACH ROW WHEN (right(NEW.user_id, 4) = '%04d') EXECUTE FUNCTION fail_once()`

const measureBulkSQL = `
SELECT (SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM failures),
       (SELECT count(*) FROM mailbox WHERE user_id = ANY($1)),
       count(*) FILTER (WHERE balance = $2), count(*) FILTER (WHERE balance > $2), count(*) FILTER (WHERE balance IS NULL)
FROM unnest($1::text[]) AS recipient LEFT JOIN wallets ON user_id = recipient`

func (s *scratch) runBulkMail(ctx context.Context) (results []BulkResult, err error) {
	if _, err := s.pool.Exec(ctx, fmt.Sprintf(bulkFaultSQL, failsAt)); err != nil {
		return nil, err
	}
	for _, way := range []struct {
		design Design
		send   func(context.Context, []string) error
	}{{MarkerPerBatch, s.sendBatch}, {MarkerPerRecipient, s.sendCampaign}} {
		r, users := BulkResult{Design: way.design}, numbered(way.design, recipients)
		if _, err := s.pool.Exec(ctx, `SELECT setval('tries', 1, false), setval('failures', 1, false)`); err != nil {
			return nil, err
		}
		if err := way.send(ctx, users); err != nil {
			return nil, fmt.Errorf("%s: %w", way.design, err)
		}
		if err := s.pool.QueryRow(ctx, measureBulkSQL, users, rewardGold).Scan(&r.Failures, &r.Mails, &r.PaidOnce, &r.PaidTwice, &r.Unpaid); err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

// sendBatch tries again after a failure, as a job queue would.
func (s *scratch) sendBatch(ctx context.Context, users []string) error {
	reward := func(ctx context.Context, user string) error {
		// Not waiting for the disk keeps 1,600 commits short on any machine.
		_, err := s.pool.Exec(ctx, `
			WITH mail AS (`+mailSQL+`)
			INSERT INTO wallets (user_id, currency, balance) VALUES ($1, 'gold', $3)
			ON CONFLICT (user_id, currency) DO UPDATE SET balance = wallets.balance + excluded.balance
			RETURNING set_config('synchronous_commit', 'off', true)`, user, "A gift", rewardGold)
		return err
	}
	if wrong.SendBatch(ctx, s.pool, "gift", users, reward) == nil {
		return nil
	}
	return wrong.SendBatch(ctx, s.pool, "gift", users, reward)
}

// sendCampaign steps the service's own worker, which is tried again after an outage as in serve.
func (s *scratch) sendCampaign(ctx context.Context, users []string) error {
	id := purchase.CampaignID(s.Name) // its advisory lock reaches past the schema
	store, worker := campaign.NewStore(s.pool), &campaign.Worker{Pool: s.pool}
	reward := purchase.Goods{Currencies: map[purchase.Currency]purchase.Amount{purchase.DefaultCurrency: rewardGold}}
	if _, err := store.Put(ctx, id, campaign.Content{Subject: "A gift", Body: "Thanks for playing.", Reward: reward, Delivery: campaign.OnGrant}); err != nil {
		return err
	}
	if _, err := store.Upload(ctx, id, strings.NewReader("user_id\n"+strings.Join(users, "\n")), campaign.UploadOptions{}); err != nil {
		return err
	}
	if _, err := store.Start(ctx, id, campaign.StartOptions{AllowNewUsers: true}); err != nil {
		return err
	}
	return await(ctx, 10*time.Millisecond, func() (bool, error) {
		if _, err := worker.Step(ctx); err != nil && !txretry.Transient(err) {
			return false, err
		}
		progress, err := store.Get(ctx, id)
		return progress.State == campaign.Done, err
	})
}
