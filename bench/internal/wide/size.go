package wide

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/load"
	"github.com/purchased/purchased/bench/internal/report"
)

// A size is what was measured at one size of the database.
type size struct {
	Purchases int
	Bytes     map[string]int // by table, with its indexes
	Timings   []timing
	Floods    []flood
	Scans     []scan
}

type flood struct {
	Name      string
	Rate, P99 float64
}

// A scan is a job that reads the whole ledger.
type scan struct {
	Name            string
	Seconds, PeakMB float64
}

func (s *study) measureSize(ctx context.Context, sh *shop) (err error) {
	at := &size{Bytes: map[string]int{}}
	s.sizes = append(s.sizes, at)
	if at.Purchases, err = sh.settle(ctx); err != nil {
		return err
	}
	var table string
	var stored int
	rows, _ := sh.db.Query(ctx, `SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables`)
	_, err = pgx.ForEachRow(rows, []any{&table, &stored}, func() error {
		at.Bytes[table] = stored
		return nil
	})
	if err := errors.Join(err, sh.db.Checkpoint(ctx)); err != nil {
		return err
	}
	t, err := newTour(ctx, sh, len(s.sizes), s.Samples)
	if err != nil {
		return err
	}
	t.shopRoutes()
	t.campaignRoutes()
	t.outboxRoutes()
	t.consolePages()
	t.commands()
	at.Timings = t.timings
	// Each part goes ahead whatever became of the last: a size is dear to reach again.
	failures := errors.Join(t.failures, s.floods(ctx, sh, at), s.scans(ctx, t, at))
	return errors.Join(failures, t.checkCoverage())
}

func (s *study) floods(ctx context.Context, sh *shop, at *size) error {
	const keys = 100
	replay := func(n int, r *load.Request) {
		r.Key = strconv.AppendInt(r.Key[:0], int64(n%keys), 10)
		buyer := n % keys % sh.users
		r.Buy(user(buyer), item(buyer%currencies))
	}
	soldOut := func(_ int, r *load.Request) { r.Buy(user(sh.skewedUser()), soldOutItem) }
	for i, plan := range []load.Plan{{Shape: replay}, {Shape: soldOut, Want: http.StatusConflict}} {
		plan.Duration = s.RunLength * 2 / 5
		seen, err := sh.load(ctx, plan)
		if err != nil {
			return err
		}
		measured := flood{[]string{"replays", "sold-out refusals"}[i], seen.Rate(), seen.Accepted.Millis(.99)}
		fmt.Println(report.Text("%s: %.0f a second, p99 %.1f ms", measured.Name, measured.Rate, measured.P99))
		at.Floods = append(at.Floods, measured)
	}
	return nil
}

// lines counts the lines written to it.
type lines int

func (l *lines) Write(text []byte) (int, error) {
	*l += lines(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func (s *study) scans(ctx context.Context, t *tour, at *size) (failures error) {
	record := func(name string, done lab.Finished, err error) {
		if failures = errors.Join(failures, err); err == nil {
			fmt.Printf("%s: %v, %s\n", name, done.Took.Round(time.Millisecond), report.Megabytes(done.PeakMB))
			at.Scans = append(at.Scans, scan{name, done.Took.Seconds(), done.PeakMB})
		}
	}
	if _, err := t.settle(ctx); err != nil {
		return err
	}
	done, err := s.lab.Command(ctx, t.db, t.service, s.Binary, "audit")
	record("purchased audit", done, err)
	for _, path := range []string{"/ledger.csv", "/sales.csv"} {
		var written lines
		done, err := t.service.Watch(func() error {
			_, err := t.service.Call(ctx, lab.Call{Method: http.MethodGet, Path: path, Into: &written})
			return err
		})
		if err == nil && path == "/ledger.csv" {
			err = t.db.Expect(ctx, map[string]int{`SELECT count(*) FROM ledger`: int(written) - 1})
		}
		t.visited["GET "+path] = true
		record("GET "+path, done, err)
	}
	return failures
}

// measureBacklog leaves the shop with no dispatcher, and with events of no purchase.
func (s *study) measureBacklog(ctx context.Context, sh *shop) error {
	if err := sh.restart(ctx, "--roles=api"); err != nil {
		return err
	}
	if err := sh.db.Preload(ctx, s.Waiting, func() string { return user(rand.IntN(s.Users)) }); err != nil {
		return err
	}
	t, err := newTour(ctx, sh, 0, s.Samples)
	if err != nil {
		return err
	}
	t.read("GET /metrics", "", fixed("/metrics"))
	t.read("GET /console", "", fixed("/console"))
	t.read("GET /outbox", "", fixed("/outbox"))
	s.backlog = t.timings
	return t.failures
}
