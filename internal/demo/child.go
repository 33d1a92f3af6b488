package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/demo/wrong"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// Shorter than the service's, so that the demo does not sit out a killed dispatcher's lease.
const (
	lease          = 2 * time.Second
	publishTimeout = 1500 * time.Millisecond
)

// RunChild is the process that the demo kills. It takes orders until in ends.
func RunChild(ctx context.Context, in io.Reader, out io.Writer) error {
	orders, notes := json.NewDecoder(in), json.NewEncoder(out)
	var j job
	if err := orders.Decode(&j); err != nil {
		return fmt.Errorf("only `purchased demo` starts this command: %w", err)
	}
	s, err := openScratch(ctx, j.Place)
	if err != nil {
		return err
	}
	var current order
	buy, err := s.openShop(ctx, j.Design, func(_ context.Context, attempt txretry.Attempt) {
		_ = notes.Encode(note{attempt.Outcome}) // the next note fails too, and ends the loop
		if attempt.Outcome == txretry.Committed && current.DieOnCommit {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			<-ctx.Done() // the signal may take a moment
		}
	})
	for err == nil {
		if err = errors.Join(notes.Encode(note{}), orders.Decode(&current)); err == nil {
			err = buy(ctx, current.User)
		}
	}
	return err
}

type buyFunc func(ctx context.Context, user string) error

func (s *scratch) openShop(ctx context.Context, design Design, observe func(context.Context, txretry.Attempt)) (buyFunc, error) {
	naive := wrong.Shop{
		Pool: s.pool, Effects: directEffects{s.pool, design}, Item: string(design), Price: price,
		Options: []txretry.Option{txretry.WithObserver(observe)},
	}
	switch design {
	case InLoop:
		return naive.BuyWithEffectsInLoop, nil
	case AfterCommit:
		return naive.BuyWithEffectsAfterCommit, nil
	default:
		return s.openOurShop(ctx, observe)
	}
}

// openOurShop runs the service's own shop, dispatcher and consumers.
func (s *scratch) openOurShop(ctx context.Context, observe func(context.Context, txretry.Attempt)) (buyFunc, error) {
	dispatcher, err := outbox.NewDispatcher(s.pool, s.broker.Publisher(), outbox.DispatcherConfig{Lease: lease, PublishTimeout: publishTimeout})
	if err != nil {
		return nil, err
	}
	go dispatcher.Run(ctx)
	for name, handle := range consumers {
		go (&outbox.Consumer{Name: name, Pool: s.pool, Source: s.broker.Source(s.queue(name)), Handle: handle}).Run(ctx)
	}
	shop := purchase.NewShop(s.pool, s.pool, purchase.Config{Observe: func(ctx context.Context, _ []purchase.Request, attempt txretry.Attempt) {
		observe(ctx, attempt)
		dispatcher.Nudge()
	}})
	return func(ctx context.Context, user string) error {
		_, err := shop.Submit(ctx, purchase.Request{
			User: purchase.UserID(user), Key: "demo", Command: purchase.Buy{{Item: purchase.ItemID(Outbox), Quantity: 1}},
		})
		return err
	}, nil
}

// directEffects commits on a connection of its own, whatever becomes of the purchase.
type directEffects struct {
	pool   *pgxpool.Pool
	design Design
}

func (e directEffects) MailAndCount(ctx context.Context, user string) error {
	_, err := e.pool.Exec(ctx, `
		WITH mail AS (`+mailSQL+`)
		INSERT INTO sales_daily (item_id, day, currency, purchases, units, revenue, refunds, refunded_units, refunded_revenue)
		VALUES ($3, current_date, 'gold', 1, 0, 0, 0, 0, 0)
		ON CONFLICT (item_id, day, currency) DO UPDATE SET purchases = sales_daily.purchases + 1`, user, "Purchase complete", e.design)
	return err
}
