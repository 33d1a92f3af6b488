package wide

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/bench/internal/load"
	"github.com/purchased/purchased/bench/internal/report"
)

// A size is what was measured at one size of the database.
type size struct {
	Purchases int
	Commits   int
	Bytes     map[string]int // by table, with its indexes
	Timings   []timing
	Floods    []flood
	Scans     map[string]scan // by job
}

type flood struct {
	Name      string
	Rate, P99 float64
}

// measureSizes takes the shops from the smallest to the largest.
func (s *study) measureSizes(ctx context.Context, shops ...*shop) (failures error) {
	var tours []*tour
	for _, sh := range shops {
		at, err := sh.weigh(ctx)
		if err != nil {
			return err
		}
		t, err := newTour(ctx, sh, s.Samples)
		if err != nil {
			return err
		}
		s.sizes, tours = append(s.sizes, at), append(tours, t)
	}
	inStep(tours, func(t *tour) {
		t.command("status", nil) // before the tour makes dead letters, for which it would fail
		t.shopRoutes()
		t.economyRoutes()
		t.feedRoute()
		t.staffRoutes()
		t.campaignRoutes()
		t.outboxRoutes()
		t.consolePages()
		t.commands()
	})
	// Each part goes ahead whatever became of the last: a size is dear to reach again.
	for i, t := range tours {
		s.sizes[i].Timings = t.timings
		failures = errors.Join(failures, t.failures, t.floods(ctx, s.sizes[i]))
	}
	failures = errors.Join(failures, s.measureScans(tours))
	return errors.Join(failures, tours[largest].checkCoverage())
}

// weigh also ends the writing that the load left behind.
func (sh *shop) weigh(ctx context.Context) (at *size, err error) {
	at = &size{Bytes: map[string]int{}, Scans: map[string]scan{}}
	if at.Purchases, err = sh.settle(ctx); err != nil {
		return nil, err
	}
	if at.Commits, err = sh.db.Count(ctx, `SELECT max(position) FROM feed`); err != nil {
		return nil, err
	}
	var table string
	var stored int
	rows, _ := sh.db.Query(ctx, `SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables`)
	_, err = pgx.ForEachRow(rows, []any{&table, &stored}, func() error {
		at.Bytes[table] = stored
		return nil
	})
	return at, errors.Join(err, sh.db.Checkpoint(ctx))
}

func (sh *shop) floods(ctx context.Context, at *size) error {
	const keys = 100
	replay := func(n int, r *load.Request) {
		r.Key = strconv.AppendInt(r.Key[:0], int64(n%keys), 10)
		buyer := n % keys % sh.users
		r.Buy(user(buyer), item(buyer%currencies))
	}
	soldOut := func(_ int, r *load.Request) { r.Buy(user(sh.skewedUser()), soldOutItem) }
	for i, plan := range []load.Plan{{Shape: replay}, {Shape: soldOut, Want: http.StatusConflict}} {
		plan.Duration = sh.runLength / 2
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

// measureBacklog leaves the shop with no dispatcher, and with events of no purchase.
func (s *study) measureBacklog(ctx context.Context, sh *shop) error {
	if err := sh.restart(ctx, "--roles=api"); err != nil {
		return err
	}
	if err := sh.db.Preload(ctx, s.Waiting, func() string { return user(rand.IntN(s.Users)) }); err != nil {
		return err
	}
	t, err := newTour(ctx, sh, s.Samples)
	if err != nil {
		return err
	}
	for _, path := range []string{"/outbox", "/metrics", "/console"} {
		t.read("GET "+path, "", fixed(path))
	}
	s.backlog = t.timings
	return t.failures
}
