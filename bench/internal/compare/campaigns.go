package compare

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/report"
	"github.com/purchased/purchased/internal/database"
)

const campaignContent = `{"subject":"Sorry","body":"A gift for the outage.","reward":{"currencies":{"gold":100},"items":{"item0":2}}}`

// recipients are users in no order. Those past the seeded users are new.
func recipients(n int) []string {
	users := make([]string, n)
	for i, number := range rand.Perm(n) {
		users[i] = user(number)
	}
	return users
}

// checkPaid fails unless that many rewards were paid, and mailed, once each.
func checkPaid(ctx context.Context, db *lab.Database, rewards int) error {
	return db.Expect(ctx, map[string]int{
		`SELECT count(*) FROM (SELECT DISTINCT campaign_id, user_id FROM ledger WHERE kind = 'reward') paid`: rewards,
		`SELECT sum(amount)::bigint FROM ledger WHERE kind = 'reward'`:                                       rewards * 100,
		`SELECT count(*) FROM mailbox WHERE purchase_id IS NULL`:                                             rewards,
	})
}

// A delivery is one campaign's run.
type delivery struct {
	Recipients             int
	UploadSeconds, Seconds float64
	PeakMB                 float64
	MicrosEach             lab.CPU
}

func (d delivery) rate() float64 { return float64(d.Recipients) / d.Seconds }

func (b *bench) deliver(ctx context.Context, n int) (delivery, error) {
	result, users := delivery{Recipients: n}, recipients(n)
	db, err := b.freshShop(ctx, ours)
	if err != nil {
		return result, err
	}
	defer db.Close()
	service, err := b.lab.Start(ctx, db, b.Binary, "serve")
	if err != nil {
		return result, err
	}
	defer service.Kill()
	started := time.Now()
	if err := service.Draft(ctx, "gift", campaignContent, users); err != nil {
		return result, err
	}
	result.UploadSeconds = time.Since(started).Seconds()
	if err := db.Checkpoint(ctx); err != nil {
		return result, err
	}
	before := b.lab.CPU(service)
	started = time.Now()
	if err := service.Deliver(ctx, "gift", n); err != nil {
		return result, err
	}
	result.Seconds, result.PeakMB = time.Since(started).Seconds(), service.Memory().PeakMB
	result.MicrosEach = b.lab.CPU(service).MicrosEach(before, n)
	printDrain(report.Text("%d", n), result.rate(), result.MicrosEach)
	return result, errors.Join(checkPaid(ctx, db, n), b.checkBooks(ctx, db, 0))
}

// rewardWrites are the rows that a campaign writes for one recipient.
func rewardWrites(recipient string) *pgx.Batch {
	var writes pgx.Batch
	id := [16]byte(uuid.Must(uuid.NewV7()))
	writes.Queue(`BEGIN`)
	writes.Queue(`INSERT INTO loop_markers VALUES ('gift', $1)`, recipient)
	writes.Queue(`
		WITH paid AS (INSERT INTO wallets (user_id, currency, balance) VALUES ($1, 'gold', 100)
		              ON CONFLICT (user_id, currency) DO UPDATE SET balance = wallets.balance + 100, last_seq = wallets.last_seq + 1
		              RETURNING balance, last_seq)
		INSERT INTO ledger (entry_id, user_id, currency, amount, balance, seq, item_id, quantity, created_at, kind, attempts, campaign_id, reason, trace_id, actor)
		SELECT $2, $1, 'gold', 100, balance, last_seq, 'item0', 2, now(), 'reward', 1, 'gift', '', '', 'operator' FROM paid`, recipient, id)
	writes.Queue(`INSERT INTO inventory (user_id, item_id, quantity) VALUES ($1, 'item0', 2)
		ON CONFLICT (user_id, item_id) DO UPDATE SET quantity = inventory.quantity + 2`, recipient)
	writes.Queue(`INSERT INTO mailbox (mail_id, created_at, user_id, subject, body) VALUES ($2, now(), $1, 'Sorry', 'A gift for the outage.')`, recipient, id)
	writes.Queue(`COMMIT`)
	return &writes
}

// loop is the rate of one transaction for each recipient, over one run's length.
func (b *bench) loop(ctx context.Context, pipelined bool) (float64, error) {
	db, err := b.freshShop(ctx, ours)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	pool, err := database.Open(ctx, db.URL, 1)
	if err != nil {
		return 0, err
	}
	defer pool.Close()
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Release()
	if _, err := conn.Exec(ctx, `CREATE TABLE loop_markers (campaign_id text COLLATE "C", user_id text COLLATE "C", PRIMARY KEY (campaign_id, user_id))`); err != nil {
		return 0, err
	}
	users, paid := recipients(b.Recipients), 0
	started := time.Now()
	for ; paid < len(users) && time.Since(started) < b.duration(); paid++ {
		writes := rewardWrites(users[paid])
		if pipelined {
			err = conn.SendBatch(ctx, writes).Close()
		} else {
			for _, write := range writes.QueuedQueries {
				_, failure := conn.Exec(ctx, write.SQL, write.Arguments...)
				err = errors.Join(err, failure)
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return float64(paid) / time.Since(started).Seconds(), errors.Join(checkPaid(ctx, db, paid), b.checkBooks(ctx, db, 0))
}

func (b *bench) campaign(ctx context.Context, result *report.Result) error {
	result.Title = report.Text("A campaign to %d recipients", b.Recipients)
	var runs []delivery
	var rates, plain, pipelined, growth, uploads report.Sample
	var peak float64
	for range b.rounds() {
		small, smallErr := b.deliver(ctx, b.Recipients/10)
		plainRate, plainErr := b.loop(ctx, false)
		large, largeErr := b.deliver(ctx, b.Recipients)
		pipelinedRate, pipelinedErr := b.loop(ctx, true)
		if err := errors.Join(smallErr, plainErr, largeErr, pipelinedErr); err != nil {
			return err
		}
		runs, peak = append(runs, small, large), max(peak, large.PeakMB)
		rates, plain, pipelined = append(rates, large.rate()), append(plain, plainRate), append(pipelined, pipelinedRate)
		growth, uploads = append(growth, large.Seconds/small.Seconds), append(uploads, large.UploadSeconds)
	}
	against := func(loop report.Sample) string {
		return rates.Over(loop).Show("%.1f", "×") + report.Text(": %.0f /s against %.0f /s", rates.Median(), loop.Median())
	}
	result.Judge("rate over a loop of one transaction each", "at least 20×", against(plain), rates.Over(plain).Median() >= 20)
	result.Note("the same, if the loop sends each transaction in one round trip", against(pipelined))
	result.Judge(report.Text("time over that of %d", b.Recipients/10), "at most 12×", growth.Show("%.1f", "×"), growth.Median() <= 12)
	result.JudgeMemory(peak)
	result.Note("upload", uploads.Show("%.1f", " s"))
	result.Runs = runs
	result.Method = report.Text("Rounds: %d, timed from the start to the last delivery, of one currency and one item. Recipients past the first %d are new users."+
		" The loop writes marker, wallet, ledger, inventory and mail with prepared statements on one connection, for %v.", b.rounds(), b.Users, b.duration())
	return nil
}

func (b *bench) busyCampaign(ctx context.Context, result *report.Result) error {
	result.Title = report.Text("A campaign to users who buy %d times a second", steadyRate)
	// Several, one after another, so that there are enough purchases for a p99.
	campaigns, t := b.rounds(), traffic{shape: b.buySpread, rate: steadyRate}
	var played trial
	var took time.Duration
	err := b.onStage(ctx, ours, t, func(st *stage) error {
		service := st.services[0]
		for i := range campaigns {
			if err := service.Draft(ctx, fmt.Sprint("gift", i), campaignContent, recipients(b.Users)); err != nil {
				return err
			}
		}
		st.plan.Duration, st.plan.Stop = 0, new(atomic.Bool)
		group, groupCtx := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			played, err = b.perform(groupCtx, st, ours, t)
			return err
		})
		group.Go(func() (err error) {
			defer st.plan.Stop.Store(true)
			started := time.Now()
			for i := 0; i < campaigns && err == nil; i++ {
				err = service.Deliver(groupCtx, fmt.Sprint("gift", i), b.Users)
			}
			took = time.Since(started)
			return err
		})
		if err := group.Wait(); err != nil {
			return err
		}
		return checkPaid(ctx, st.db, campaigns*b.Users)
	})
	if err != nil {
		return err
	}
	(&match{result: result, trials: map[system][]trial{ours: {played}}}).judgeNoErrors()
	result.Judge("purchase p99", "under 100 ms", report.Text("%.1f ms", played.P99), played.P99 < 100)
	result.Judge("commit to mail, slowest", "under 1 s", report.Text("%.0f ms", played.MailSlowest), played.MailSlowest < 1000)
	result.Note("the campaigns' rate meanwhile", report.Text("%.0f /s", float64(campaigns*b.Users)/took.Seconds()))
	result.Runs = played
	result.Method = report.Text("Campaigns to all %d users, one after another: %d. Purchases meanwhile: %d.", b.Users, campaigns, played.Accepted) + mailMethod
	return nil
}
