package wide

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/load"
)

// A slow interface gets fewer samples, so that it cannot hold up the rest.
const patience = 3 * time.Second

// tourPrefix begins the ids of a tour's campaigns and items.
const tourPrefix = "tour-"

// A timing is the latency of one interface for a lone client, in milliseconds.
type timing struct {
	Name     string
	IsRead   bool
	Samples  int
	P50, P99 float64
}

// A tour visits interfaces one by one, and goes on past one that fails.
type tour struct {
	*shop
	ctx     context.Context
	samples int
	session http.Header
	// giveWay lets other tours catch up with a place.
	giveWay func(place) bool
	reads   int // begun so far

	visited  map[string]bool
	timings  []timing
	failures error
}

func newTour(ctx context.Context, sh *shop, samples int) (*tour, error) {
	t := &tour{
		shop: sh, ctx: ctx, samples: samples, visited: map[string]bool{}, giveWay: func(place) bool { return true },
		session: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
	}
	answer, err := sh.service.Call(ctx, t.signIn())
	cookie, _, _ := strings.Cut(answer.Header.Get("Set-Cookie"), ";")
	t.session.Set("Cookie", cookie)
	return t, err
}

func (t *tour) signIn() lab.Call {
	return lab.Call{Method: http.MethodPost, Path: "/console/sign-in", Body: "token=" + t.lab.OperatorToken, Header: t.session, Want: http.StatusSeeOther}
}

func (t *tour) fail(err error) { t.failures = errors.Join(t.failures, err) }

// measure times the function that prepare returns for each sample. Sample 0 is a warm-up.
func (t *tour) measure(name string, isRead bool, samples int, prepare func(n int) func() error) {
	if isRead {
		t.reads++
	}
	var latencies load.Latencies
	var spent time.Duration
	for n := 0; n <= samples && spent < patience; n++ {
		if isRead {
			t.giveWay(place{t.reads, n})
		}
		visit := prepare(n)
		started := time.Now()
		if err := visit(); err != nil {
			t.fail(fmt.Errorf("%s: %w", name, err))
			return
		}
		if took := time.Since(started); n > 0 {
			latencies, spent = append(latencies, took), spent+took
		}
	}
	measured := timing{name, isRead, len(latencies), latencies.Millis(.5), latencies.Millis(.99)}
	fmt.Printf("%-70s p50 %7.2f  p99 %7.2f ms\n", name, measured.P50, measured.P99)
	t.timings = append(t.timings, measured)
}

// request times a route, written as in openapi.yaml.
func (t *tour) request(route, variant string, isRead bool, samples int, next func(n int) lab.Call) {
	t.visited[route] = true
	t.measure(strings.TrimSpace("`"+route+"` "+variant), isRead, samples, func(n int) func() error {
		call := next(n)
		call.Method, _, _ = strings.Cut(route, " ")
		if strings.HasPrefix(call.Path, "/console") {
			call.Header = t.session
		}
		return func() error {
			_, err := t.service.Call(t.ctx, call)
			return err
		}
	})
}

func (t *tour) read(route, variant string, path func(n int) string) {
	t.request(route, variant, true, t.samples, func(n int) lab.Call { return lab.Call{Path: path(n)} })
}

func (t *tour) writes() int { return max(t.samples/30, 4) }

func (t *tour) write(route string, want int, body string, path func(n int) string) {
	t.request(route, "", false, t.writes(), func(n int) lab.Call { return lab.Call{Path: path(n), Body: body, Want: want} })
}

func fixed(path string) func(int) string { return func(int) string { return path } }

// pages times a list's first page, and a full page near its end.
func (t *tour) pages(route, path string) {
	t.read(route, "first page", fixed(path))
	var deep, last string
	for {
		var page struct {
			Data []struct{} `json:"data"`
			Next string     `json:"next_cursor"`
		}
		err := t.service.Decode(t.ctx, lab.Call{Method: http.MethodGet, Path: path + "?limit=1000" + last}, &page)
		if err == nil && len(page.Data) == 0 {
			err = fmt.Errorf("GET %s: a page is empty", path)
		}
		if t.fail(err); err != nil || page.Next == "" {
			break
		}
		deep, last = last, "&cursor="+url.QueryEscape(page.Next)
	}
	t.read(route, "deep page", fixed(path+"?limit=100"+deep))
}

// texts runs a query for ids to visit, and returns a function that cycles through them.
func (t *tour) texts(query string, args ...any) func(n int) string {
	var texts []string
	if err := t.db.QueryRow(t.ctx, `SELECT ARRAY(`+query+`)::text[]`, args...).Scan(&texts); err != nil || len(texts) == 0 {
		t.fail(errors.Join(fmt.Errorf("nothing from %s", query), err))
		return fixed("")
	}
	return func(n int) string { return texts[n%len(texts)] }
}

// checkCoverage fails if the service has a route that the tour passed by.
func (t *tour) checkCoverage() error {
	answer, err := t.service.Call(t.ctx, lab.Call{Method: http.MethodGet, Path: "/openapi.yaml"})
	if err != nil {
		return err
	}
	contract, err := openapi3.NewLoader().LoadFromData(answer.Body)
	if err != nil {
		return err
	}
	for path, operations := range contract.Paths.Map() {
		for method := range operations.Operations() {
			if !t.visited[method+" "+path] {
				err = errors.Join(err, fmt.Errorf("%s %s is in openapi.yaml and is not measured", method, path))
			}
		}
	}
	return err
}
