package wide

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/load"
)

const (
	currencies = 20
	funds      = "1000000000000"
	// One id in longEvery has the greatest length.
	longEvery, longestID = 10, 128
	soldOutItem          = "sold-out"
)

var largeUser = padded("large-user")

func padded(id string) string { return id + strings.Repeat("x", longestID-len(id)) }

func numbered(prefix string, n int) string {
	if n/currencies%longEvery == 1 {
		return padded(prefix + strconv.Itoa(n))
	}
	return prefix + strconv.Itoa(n)
}

// User n holds, and item n costs, currency n.
func user(n int) string     { return numbered("user", n) }
func item(n int) string     { return numbered("item", n) }
func currency(n int) string { return "coin" + strconv.Itoa(n%currencies) }

type population struct{ users, items, history int }

// skewedUser squares a uniform number: a hundredth of the users makes a tenth of the purchases.
func (p population) skewedUser() int {
	uniform := rand.Float64()
	return int(uniform * uniform * float64(p.users))
}

func (p population) buy(_ int, r *load.Request) {
	buyer := p.skewedUser()
	r.Buy(user(buyer), item(rand.IntN(p.items/currencies)*currencies+buyer%currencies))
}

func (p population) credit(n int, r *load.Request) {
	holder := largeUser
	if n < p.users {
		holder = user(n)
	}
	r.Path = fmt.Appendf(r.Path[:0], "/users/%s/credits", holder)
	r.Body = fmt.Appendf(r.Body[:0], `{"amount":%s,"currency":%q}`, funds, currency(n))
}

// A shop is a running service with its database.
type shop struct {
	population
	lab         *lab.Lab
	db          *lab.Database
	service     *lab.Service
	connections int
	runLength   time.Duration
}

// withShop calls use with a filled shop, on servers that no other shop has.
func (s *study) withShop(ctx context.Context, options lab.Options, people population, use func(*shop) error) error {
	return lab.With(ctx, options, func(l *lab.Lab) error {
		db, err := l.Fresh(ctx, s.Binary)
		if err != nil {
			return err
		}
		defer db.Close()
		sh := &shop{population: people, lab: l, db: db, connections: s.Connections, runLength: s.RunLength}
		defer func() {
			if sh.service != nil {
				sh.service.Kill()
			}
		}()
		if err := sh.fill(ctx); err != nil {
			return fmt.Errorf("fill the shop: %w", err)
		}
		return use(sh)
	})
}

func (sh *shop) restart(ctx context.Context, flags ...string) (err error) {
	if sh.service != nil {
		sh.service.Stop()
	}
	// With the shortest retention, pruning works as hard as it does in a shop that has run for hours.
	sh.service, err = sh.lab.Start(ctx, sh.db, append([]string{sh.lab.Binary, "serve", "--outbox-retention=1m"}, flags...)...)
	return err
}

func (sh *shop) catalogue() string {
	var file strings.Builder
	file.WriteString("item_id,name,price,currency\n")
	for n := range sh.items {
		fmt.Fprintf(&file, "%s,The %[1]s,10,%s\n", item(n), currency(n))
	}
	return file.String()
}

func (sh *shop) fill(ctx context.Context) error {
	if err := sh.restart(ctx); err != nil {
		return err
	}
	if _, err := sh.service.Call(ctx, lab.Call{Method: http.MethodPost, Path: "/catalogue", Body: sh.catalogue()}); err != nil {
		return err
	}
	if _, err := sh.service.Call(ctx, lab.Call{Method: http.MethodPut, Path: "/items/" + soldOutItem, Body: `{"name":"Gone","price":1,"stock":0}`}); err != nil {
		return err
	}
	for _, plan := range []load.Plan{
		{Count: sh.users + currencies, Shape: sh.credit},
		{Count: sh.history, Shape: func(n int, r *load.Request) { r.Buy(largeUser, item(n%sh.items)) }},
	} {
		if _, err := sh.load(ctx, plan); err != nil {
			return err
		}
	}
	_, err := sh.settle(ctx)
	return err
}

// load fails on any 5xx but 503, which is counted.
func (sh *shop) load(ctx context.Context, plan load.Plan) (load.Outcome, error) {
	plan.Addresses, plan.Token, plan.Connections = []string{sh.service.Address}, sh.lab.ServiceToken, cmp.Or(plan.Connections, sh.connections)
	seen, err := load.Run(ctx, plan)
	if err == nil && len(seen.Failed) > 0 {
		err = fmt.Errorf("%d requests got a 5xx other than 503", len(seen.Failed))
	}
	return seen, err
}

// settle waits until every purchase has its effects, checks that none has more,
// and returns how many there are.
func (sh *shop) settle(ctx context.Context) (int, error) {
	purchases, err := sh.db.Count(ctx, lab.PurchasesSQL)
	if err != nil {
		return 0, err
	}
	if _, err := sh.db.AwaitEffects(ctx, purchases); err != nil {
		return 0, err
	}
	_, err = lab.Await(ctx, 0, func() (int, error) {
		waiting, err := sh.db.Count(ctx, lab.WaitingSQL)
		return -waiting, err
	})
	return purchases, errors.Join(err, sh.db.Expect(ctx, map[string]int{lab.CountedSQL: purchases, lab.ReceiptsSQL: purchases}))
}

// applied is how many events the slower consumer has applied since the service
// started. Unlike a count of rows, it costs the same at any size.
func (sh *shop) applied(ctx context.Context) (int, error) {
	mail, mailErr := sh.service.Metric(ctx, "consumer_effects_applied", `consumer="mail"`)
	sales, salesErr := sh.service.Metric(ctx, "consumer_effects_applied", `consumer="sales"`)
	return min(mail, sales), errors.Join(mailErr, salesErr)
}
