package pure

import (
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

type state struct {
	requests []line
	wallets  map[string]*line
	taken    []*line
	saves    int
}

func newState(requests []line) *state {
	return &state{requests: requests, wallets: map[string]*line{}}
}

func (s *state) take(request *line) {
	if s.wallets[request.name] == nil {
		s.wallets[request.name] = &line{next: request}
	}
	s.wallets[request.name].count -= request.count
	s.taken = append(s.taken, request)
}

func (s *state) save(tx *Tx) {
	s.saves++
	tx.Queue("select $1", len(s.taken))
}

var house line

// Checked alone, this must not take all of s for package-level state.
func (s *state) payHouse(*Tx) {
	s.taken = append(s.taken, &house)
	s.wallets["a"].count--
}

type command interface{ apply(*state) }

type (
	buy   struct{ request line }
	reset struct{}
)

func (b *buy) apply(s *state) { s.take(&b.request) }
func (reset) apply(s *state)  { clear(s.wallets) }

type draft struct{ to []string }

func (d *draft) Send(to string) error {
	d.to = append(d.to, to)
	return nil
}

func insert(ctx Ctx, db interface {
	Exec(Ctx, string, ...any) (pgconn.CommandTag, error)
}) (any, error) {
	return db.Exec(ctx, "select 1")
}

func same(l *line) *line { return l }

func both(l *line) (shared, local *line) { return l, &line{} }

func even(l *line) bool { return l == nil || odd(l.next) }
func odd(l *line) bool  { return l != nil && even(l.next) }

func grow(l *line, depth int) *line {
	if depth == 0 {
		return l
	}
	return grow(&line{next: l}, depth-1)
}

var steps = []func(*Tx, *state){func(_ *Tx, s *state) { s.saves++ }}

type shop struct{ catalogue []line }

func (s *shop) sell(_ Ctx, tx *Tx) (*state, error) {
	local := newState(s.catalogue)
	for _, step := range steps {
		step(tx, local)
	}
	return local, nil
}

func (s *shop) serve(ctx Ctx, pool *pgxpool.Pool) {
	result, _ := txretry.Run(ctx, pool, s.sell)
	s.catalogue = result.requests

	double := func(n int) int { return n * len(s.catalogue) }
	txretry.Run(ctx, pool, func(Ctx, *Tx) (int, error) { return double(1), nil })
}
