package demo

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/purchase"
)

// Design names a way to cause effects.
type Design string

// The designs for a purchase.
const (
	InLoop      Design = "effects in the retry loop"
	AfterCommit Design = "effects after commit"
	Outbox      Design = "outbox (purchased)"
)

const (
	players = 100
	price   = 10
)

// A fault is what befalls one player's purchase.
type fault int

const (
	noFault     fault = iota
	rivalAdds         // a conflict, after which the retry succeeds
	rivalSpends       // a conflict, after which the retry is refused
	killed            // the process dies just after COMMIT
)

// faults repeats over the players, the same for every design.
var faults = [20]fault{2: rivalAdds, 4: rivalSpends, 6: rivalAdds, 9: killed, 12: rivalAdds, 14: rivalSpends, 17: rivalAdds}

// A PurchaseResult is what came of one purchase by each player.
type PurchaseResult struct {
	Design Design `json:"design"`
	// The child reports its attempts, and its exit status tells of a kill.
	Attempts  int `json:"attempts"`
	Conflicts int `json:"conflicts"`
	Kills     int `json:"kills"`
	// The rest is read from the tables.
	Committed  int `json:"committed"`
	Mails      int `json:"mails"`
	Counter    int `json:"counter"`
	Duplicated int `json:"duplicated"`
	Phantom    int `json:"phantom"`
	Lost       int `json:"lost"`
}

const measurePurchasesSQL = `
SELECT sum(bought), sum(mails), (SELECT coalesce(sum(purchases), 0) FROM sales_daily WHERE item_id = $2),
       sum(CASE WHEN bought > 0 THEN greatest(mails - bought, 0) ELSE 0 END),
       sum(CASE WHEN bought = 0 THEN mails ELSE 0 END),
       sum(greatest(bought - mails, 0))
FROM unnest($1::text[]) AS player,
     LATERAL (SELECT count(*) AS bought FROM ledger WHERE user_id = player AND kind = 'purchase') purchases,
     LATERAL (SELECT count(*) AS mails FROM mailbox WHERE user_id = player) mail`

func (s *scratch) runPurchases(ctx context.Context, command []string, design Design) (PurchaseResult, error) {
	users := numbered(design, players)
	if err := s.stock(ctx, design, users); err != nil {
		return PurchaseResult{}, err
	}
	r := PurchaseResult{Design: design}
	shop := &child{command: command, job: job{s.place, design}, tally: &r}
	defer shop.stop()
	for i, user := range users {
		if err := s.buy(ctx, shop, user, faults[i%len(faults)]); err != nil {
			return r, err
		}
	}
	if design == Outbox {
		if err := s.awaitEffects(ctx); err != nil {
			return r, err
		}
	}
	err := s.pool.QueryRow(ctx, measurePurchasesSQL, users, design).Scan(&r.Committed, &r.Mails, &r.Counter, &r.Duplicated, &r.Phantom, &r.Lost)
	return r, err
}

// stock lists an item named after the design, and gives each user its price.
func (s *scratch) stock(ctx context.Context, design Design, users []string) error {
	item := purchase.Edit{Item: purchase.ItemID(design), Terms: purchase.Terms{Name: "Potion", Price: new(purchase.Amount(price))}}
	if _, err := purchase.NewShop(s.pool, s.pool, purchase.Config{}).EditCatalogue(ctx, item); err != nil {
		return err
	}
	_, err := s.pool.Exec(ctx, `INSERT INTO wallets (user_id, currency, balance) SELECT unnest($1::text[]), $2, $3`, users, purchase.DefaultCurrency, price)
	return err
}

func (s *scratch) buy(ctx context.Context, shop *child, user string, what fault) (err error) {
	if err := shop.start(ctx); err != nil {
		return err
	}
	send := func() error { return shop.send(order{User: user, DieOnCommit: what == killed}) }
	switch what {
	case rivalAdds:
		err = s.rival(ctx, user, price, send)
	case rivalSpends:
		err = s.rival(ctx, user, -price, send)
	case noFault, killed:
		err = send()
	}
	if err != nil {
		return err
	}
	return shop.finish()
}

// rival changes a wallet, starts the purchase, and commits once the purchase
// waits for that row. PostgreSQL then fails the purchase with SQLSTATE 40001.
func (s *scratch) rival(ctx context.Context, user string, amount int, startPurchase func() error) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `UPDATE wallets SET balance = balance + $2 WHERE user_id = $1`, user, amount); err != nil {
			return err
		}
		if err := startPurchase(); err != nil {
			return err
		}
		return await(ctx, time.Millisecond, func() (waits bool, err error) {
			err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND transactionid = pg_current_xact_id()::xid)`).Scan(&waits)
			return waits, err
		})
	})
}

// awaitEffects waits until each consumer has taken all that was published.
func (s *scratch) awaitEffects(ctx context.Context) error {
	return await(ctx, 20*time.Millisecond, func() (drained bool, err error) {
		err = s.pool.QueryRow(ctx, `
			SELECT NOT EXISTS (SELECT FROM outbox_events)
			   AND (SELECT count(*) FROM outbox_handled) >= $1 * (SELECT count(DISTINCT event_id) FROM outbox_finished, unnest(event_ids) AS event_id)`, len(consumers)).Scan(&drained)
		return drained, err
	})
}
