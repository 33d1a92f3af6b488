// Package audit reconciles a live shop from one snapshot of its database, and
// sends lost effects again.
package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/notifier"
)

// Options says what counts as a finding, and how many are listed.
type Options struct {
	// Transit is how long after its publication an event may still have no effect.
	Transit time.Duration
	// Limit is the most findings listed for one check. All are counted.
	Limit int
	// Templates word the mails that a repair restores; by default, the built-in ones.
	Templates *notifier.Templates
}

// A Finding is one row that breaks a promise.
type Finding struct {
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
}

// A Result is what one check found.
type Result struct {
	Check  string    `json:"check"`
	Count  int64     `json:"count"`
	Listed []Finding `json:"listed"`
}

// A Report describes one snapshot.
type Report struct {
	At        time.Time `json:"at"`
	Entries   int64     `json:"entries"`
	Purchases int64     `json:"purchases"`
	Findings  int64     `json:"findings"`
	Checks    []Result  `json:"checks"`
	Repairs   *Repairs  `json:"repairs,omitzero"`
}

// A check is a query whose rows are findings, as two text columns: subject and
// detail. It may read whole tables, but should join them by equality only.
type check struct {
	name string
	sql  string
}

// Run audits the shop, on two connections. It blocks no writer and changes nothing.
func Run(ctx context.Context, pool *pgxpool.Pool, options Options) (report Report, err error) {
	err = inSnapshot(ctx, pool, "", func(snapshot pgx.Tx) error {
		report, err = examine(ctx, pool, snapshot, options)
		return err
	})
	return report, err
}

// Whole tables are compared, so scans and hashes are right whatever the
// statistics say; a nested loop would be quadratic. Hashes and sorts spill to
// disk past work_mem. No parallel workers, as two checks run at once and buyers need the rest.
const snapshotSQL = `
SELECT set_config('enable_seqscan', 'on', true),
       set_config('enable_indexscan', 'off', true),
       set_config('enable_nestloop', 'off', true),
       set_config('enable_mergejoin', 'off', true),
       set_config('work_mem', '32MB', true),
       set_config('max_parallel_workers_per_gather', '0', true),
       set_config('statement_timeout', '0', true)`

// inSnapshot uses REPEATABLE READ: a SERIALIZABLE reader's predicate locks
// could abort purchases. It takes a new snapshot, unless it is given an exported one.
func inSnapshot(ctx context.Context, pool *pgxpool.Pool, exported string, read func(pgx.Tx) error) error {
	begin := `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`
	if exported != "" {
		begin += `; SET TRANSACTION SNAPSHOT '` + exported + `'`
	}
	err := pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: begin}, func(snapshot pgx.Tx) error {
		if _, err := snapshot.Exec(ctx, snapshotSQL+`, `+mayIdleSQL); err != nil {
			return err
		}
		return read(snapshot)
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == undefinedTable {
		return fmt.Errorf("this is not a shop's database, or `purchased migrate` has not run on it: %w", err)
	}
	return err
}

const undefinedTable = "42P01"

const mayIdleSQL = `set_config('idle_in_transaction_session_timeout', '0', true)`

const countSQL = `SELECT count(*), count(*) FILTER (WHERE kind = 'purchase' AND operation_id IS NULL) FROM ledger`

func examine(ctx context.Context, pool *pgxpool.Pool, snapshot pgx.Tx, options Options) (report Report, err error) {
	var exported string
	if err := snapshot.QueryRow(ctx, `SELECT pg_export_snapshot(), now()`).Scan(&exported, &report.At); err != nil {
		return Report{}, err
	}
	checks := slices.Concat(ledgerChecks, effectChecks, markerChecks(effects.All), campaignChecks)
	report.Checks = make([]Result, len(checks))
	var taken atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	work := func(tx pgx.Tx) (err error) {
		// The two transactions began apart, and must judge what is in transit by one time.
		if _, err := tx.Exec(ctx, `SELECT set_config('audit.transit_began', $1::timestamptz::text, true)`, report.At.Add(-options.Transit)); err != nil {
			return err
		}
		for i := int(taken.Add(1)) - 1; i < len(checks); i = int(taken.Add(1)) - 1 {
			if report.Checks[i], err = checks[i].run(ctx, tx, options.Limit); err != nil {
				return fmt.Errorf("check %s: %w", checks[i].name, err)
			}
		}
		return nil
	}
	workers.Go(func() error { return work(snapshot) })
	workers.Go(func() error {
		return inSnapshot(ctx, pool, exported, func(second pgx.Tx) error {
			if err := second.QueryRow(ctx, countSQL).Scan(&report.Entries, &report.Purchases); err != nil {
				return err
			}
			return work(second)
		})
	})
	if err := workers.Wait(); err != nil {
		return Report{}, err
	}
	for _, result := range report.Checks {
		report.Findings += result.Count
	}
	return report, nil
}

func (c check) run(ctx context.Context, snapshot pgx.Tx, limit int) (Result, error) {
	// The count rides on the rows, so at least one is asked for.
	rows, _ := snapshot.Query(ctx, `
		SELECT count(*) OVER (), subject, detail FROM (`+c.sql+`) finding (subject, detail)
		ORDER BY subject COLLATE "C" LIMIT $1`, max(limit, 1))
	result := Result{Check: c.name}
	var finding Finding
	_, err := pgx.ForEachRow(rows, []any{&result.Count, &finding.Subject, &finding.Detail}, func() error {
		if len(result.Listed) < limit {
			result.Listed = append(result.Listed, finding)
		}
		return nil
	})
	return result, err
}
