// Package demo runs the same work, under the same faults, through two wrong
// designs and through ours, and counts what each leaves in the database.
package demo

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Only a server that has stopped answering makes the demo take this long.
const timeout = 2 * time.Minute

// Config says where the demo runs.
type Config struct {
	DatabaseURL string
	AMQPURLs    []string
	// Child is the command line of a process that calls [RunChild].
	Child []string
}

// A Report is all that the demo measured.
type Report struct {
	Players    int              `json:"players"`
	Purchases  []PurchaseResult `json:"purchases"`
	Recipients int              `json:"recipients"`
	FailsAt    int              `json:"fails_at"`
	BulkMail   []BulkResult     `json:"bulk_mail"`
}

// Run works in a schema, exchanges and queues of its own, and removes them.
func Run(ctx context.Context, config Config) (report Report, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the demo did not finish in %v", timeout))
	defer cancel()
	s, err := openScratch(ctx, newPlace(config))
	if err != nil {
		return Report{}, err
	}
	defer s.pool.Close()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		err = errors.Join(err, s.remove(ctx))
	}()
	if err := s.create(ctx); err != nil {
		return Report{}, err
	}
	report = Report{Players: players, Recipients: recipients, FailsAt: failsAt}
	for _, design := range []Design{InLoop, AfterCommit, Outbox} {
		result, err := s.runPurchases(ctx, config.Child, design)
		if err != nil {
			return Report{}, fmt.Errorf("%s: %w", design, err)
		}
		report.Purchases = append(report.Purchases, result)
	}
	report.BulkMail, err = s.runBulkMail(ctx)
	return report, err
}

// await polls until the condition holds or fails.
func await(ctx context.Context, interval time.Duration, condition func() (bool, error)) error {
	for {
		if holds, err := condition(); holds || err != nil {
			return err
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
