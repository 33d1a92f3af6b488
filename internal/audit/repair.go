package audit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

const repairBatch = 250

// Repairs counts what [Repair] did.
type Repairs struct {
	// Resent events went into the outbox again, under their first ids.
	Resent int64 `json:"resent"`
	// Mails had been delivered and were gone. They were written in place: their
	// markers would stop a second event, which no other queue needs.
	Mails int64 `json:"mails_restored"`
	// Markers were put back beside their mails, which a second event would collide with.
	Markers int64 `json:"markers_restored"`
	// Withheld events have no sales marker, and a counter that is wrong. It may
	// include them already, so sending them could count them twice.
	Withheld int64 `json:"withheld"`
}

// Repair audits the shop, then restores the missing effects that it found. The
// report describes the shop before that. It changes no money, goods or counter.
// The pool must allow three connections.
func Repair(ctx context.Context, pool *pgxpool.Pool, options Options) (report Report, err error) {
	// Repairs take turns, and wait before their snapshots, so that each finds the
	// events of the one before in transit.
	err = pgx.BeginFunc(ctx, pool, func(turn pgx.Tx) error {
		if _, err := turn.Exec(ctx, `SELECT `+mayIdleSQL+`, pg_advisory_xact_lock(hashtext('purchased audit --repair'), hashtext(current_schema()))`); err != nil {
			return err
		}
		return inSnapshot(ctx, pool, "", func(snapshot pgx.Tx) error {
			if report, err = examine(ctx, pool, snapshot, options); err != nil {
				return err
			}
			if report.Repairs = new(Repairs); report.Findings == 0 {
				return nil
			}
			return report.Repairs.makeAll(ctx, snapshot, pool, cmp.Or(options.Templates, notifier.BuiltInTemplates()))
		})
	})
	return report, err
}

var damagedSQL = `
DECLARE damaged NO SCROLL CURSOR FOR
SELECT entry_id, coalesce(more_entries, 0), mail_lost OR sale_lost, NOT sale_marked AND entry_id IN (
           SELECT entry_id FROM (SELECT *, ` + daySQL + ` AS day FROM ` + salePartsOf("ledger") + ` part) part
           JOIN ` + wrongCountersSQL + ` wrong USING (item_id, day, currency)),
       has_mail OR no_receipt AND mail_marked, mail_marked
FROM ` + tradesSQL + ` trade
WHERE mail_lost OR sale_lost OR has_mail <> mail_marked AND NOT no_receipt
ORDER BY seq, entry_id`

// A damage is a trade whose effects are not as they should be.
type damage struct {
	entries             purchase.EntryRange
	event               outbox.Event
	lost, maybeCounted  bool
	hasMail, mailMarked bool
}

func scanDamage(row pgx.CollectableRow) (d damage, err error) {
	var more int
	err = row.Scan(&d.entries.First, &more, &d.lost, &d.maybeCounted, &d.hasMail, &d.mailMarked)
	d.entries.Last = d.entries.First.Plus(more)
	return d, err
}

func addEvents(ctx context.Context, pool *pgxpool.Pool, batch []damage) error {
	ranges := make([]purchase.EntryRange, len(batch))
	for i, d := range batch {
		ranges[i] = d.entries
	}
	operations, err := purchase.ReadOperations(ctx, pool, ranges...)
	if err != nil {
		return err
	}
	events, err := purchase.Events(ctx, pool, operations)
	for i, event := range events {
		batch[i].event = event
	}
	return err
}

func (r *Repairs) makeAll(ctx context.Context, snapshot pgx.Tx, pool *pgxpool.Pool, templates *notifier.Templates) error {
	if _, err := snapshot.Exec(ctx, damagedSQL); err != nil {
		return err
	}
	for {
		rows, _ := snapshot.Query(ctx, fmt.Sprintf(`FETCH %d FROM damaged`, repairBatch))
		batch, err := pgx.CollectRows(rows, scanDamage)
		if err != nil || len(batch) == 0 {
			return err
		}
		if err := r.make(ctx, pool, templates, batch); err != nil {
			return fmt.Errorf("the repair stopped after sending %d events, and is safe to run again: %w", r.Resent, err)
		}
	}
}

func (r *Repairs) make(ctx context.Context, pool *pgxpool.Pool, templates *notifier.Templates, batch []damage) error {
	if err := addEvents(ctx, pool, batch); err != nil {
		return err
	}
	var todo remedy
	for _, d := range batch {
		switch {
		case d.hasMail && !d.mailMarked:
			todo.markers = append(todo.markers, d.event.ID)
		case d.mailMarked && !d.hasMail:
			todo.mails = append(todo.mails, d.event)
		}
		switch {
		case d.lost && d.maybeCounted:
			r.Withheld++
		case d.lost:
			todo.resend = append(todo.resend, d.event)
		}
	}
	if err := todo.apply(ctx, pool, templates); err != nil {
		return err
	}
	r.Resent += int64(len(todo.resend))
	r.Mails += int64(len(todo.mails))
	r.Markers += int64(len(todo.markers))
	return nil
}

// A remedy is the writes for one batch. It may be out of date: an event whose
// effect has arrived since the snapshot is dropped by that effect's marker.
type remedy struct {
	markers       []string
	mails, resend []outbox.Event
}

func (r remedy) apply(ctx context.Context, pool *pgxpool.Pool, templates *notifier.Templates) error {
	_, err := txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
		outbox.Mark(tx, notifier.MailConsumer, r.markers...)
		if err := templates.DeliverReceipts(ctx, tx, r.mails); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, outbox.Append(tx, r.resend...)
	}, txretry.WithIsolation(pgx.ReadCommitted))
	return err
}
