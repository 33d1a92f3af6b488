package impure

import (
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

var total int

func countDown(l *line, depth int) {
	if depth > 0 {
		countDown(l.next, depth-1)
	}
	l.count--
}

type pinger interface{ Ping(Ctx) error }

func ping(ctx Ctx, db pinger) error { return db.Ping(ctx) }

func greet(_ *Tx, mail mailer) error { return mail.Send("a") }

type countingMailer struct{}

func (countingMailer) Send(string) error {
	total++
	return nil
}

type command interface{ apply() }

type (
	idle    struct{}
	selfish struct{ runs int }
)

func (idle) apply()       {}
func (s *selfish) apply() { s.runs++ }

var commands []command

func audit(Ctx, *Tx) error {
	return os.Remove("") // want `os.Remove touches files`
}

type shop struct{ sold, seen, handled int }

func (s *shop) sell(Ctx, *Tx) (int, error) {
	s.sold++ // want `writes to the receiver`
	return 0, nil
}

func (s *shop) see(*Tx) { s.seen++ }

func (s *shop) Handle(*Tx) {
	s.handled++ // want `writes to the receiver`
}

func consume(_ *Tx, batch []line) {
	batch[0].count++ // want `writes to parameter batch`
}

var consumer = consume

var literal = func(*Tx) {
	total++ // want `writes to package-level variable impure.total`
}

func (s *shop) serve(ctx Ctx, pool *pgxpool.Pool) interface{ Handle(*Tx) } {
	txretry.Run(ctx, pool, s.sell)
	txretry.Run(ctx, pool, func(_ Ctx, tx *Tx) (int, error) {
		s.see(tx) // want `writes to captured variable s`
		return 0, nil
	})
	return s
}

func localHelper(ctx Ctx, pool *pgxpool.Pool) {
	calls := 0
	count := func() {
		calls++ // want `writes to captured variable calls`
	}
	txretry.Run(ctx, pool, func(Ctx, *Tx) (int, error) {
		count()
		return 0, nil
	})
}

type box[T any] struct{ last T }

func (b *box[T]) keep(Ctx, *Tx) (none T, _ error) {
	b.last = none // want `writes to the receiver`
	return none, nil
}

func generic[T any](ctx Ctx, pool *pgxpool.Pool, b *box[T]) {
	txretry.Run(ctx, pool, b.keep)
}
