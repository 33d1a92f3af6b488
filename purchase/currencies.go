package purchase

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/txretry"
)

const maxSpends = 10

// A Declaration makes a currency known. Once there is any, all others are refused.
type Declaration struct {
	Currency Currency `json:"currency"`
	// Spends, if set, are the balances that pay a cost in this currency, in order.
	// Nobody holds such a currency itself.
	Spends []Currency `json:"spends,omitempty"`
}

// currencies maps each declared currency to those that it spends, or to nil.
type currencies map[Currency][]Currency

const currenciesSQL = `SELECT currency, spends FROM currencies ORDER BY currency`

func (c currencies) scan(rows pgx.Rows) error {
	declared, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Declaration])
	for _, declaration := range declared {
		c[declaration.Currency] = declaration.Spends
	}
	return err
}

// refuse checks the currencies of lines that would be taken, and of lines that would be given.
func (c currencies) refuse(take, give []Line) *problem.Error {
	if len(c) == 0 {
		return nil
	}
	for i, line := range slices.Concat(take, give) {
		switch spends, declared := c[line.Currency]; {
		case !line.IsMoney():
		case !declared:
			return problem.New(problem.CurrencyNotFound, "the currency %q is not declared; see GET /currencies", line.Currency).
				With(map[string]any{"currency": line.Currency})
		case spends != nil && i >= len(take):
			return problem.New(problem.InvalidRequest, "nobody can hold the currency %q itself; give one of %q", line.Currency, spends)
		}
	}
	return nil
}

// CheckGiven refuses goods with a currency that is not declared, or that nobody
// can hold. That holds until tx ends, as declarations wait for it.
func CheckGiven(ctx context.Context, tx *txretry.Tx, goods Goods) error {
	known := currencies{}
	tx.Queue(`SELECT FROM catalogue_revision WHERE single FOR SHARE`)
	tx.Queue(currenciesSQL).Query(known.scan)
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	if refusal := known.refuse(nil, goods.Lines()); refusal != nil {
		return refusal
	}
	return nil
}

// Currencies returns up to limit declarations of currencies above after, in order of name.
func (s *Shop) Currencies(ctx context.Context, after Currency, limit int) ([]Declaration, error) {
	rows, _ := s.reads.Query(ctx, `SELECT currency, spends FROM currencies WHERE currency > $1 ORDER BY currency LIMIT $2`, after, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Declaration])
}

func (d Declaration) check() error {
	if len(d.Spends) > maxSpends {
		return problem.Invalidf("spends names %d currencies; the limit is %d", len(d.Spends), maxSpends)
	}
	for i, currency := range d.Spends {
		if err := CheckID("a currency in spends", currency); err != nil {
			return err
		}
		if currency == d.Currency || slices.Contains(d.Spends[:i], currency) {
			return problem.Invalidf("spends names %q twice, or is that currency's own", currency)
		}
	}
	return CheckID("currency", d.Currency)
}

// Declare stores a declaration, and also declares the currencies that it spends.
// The first declares all that are in use. It returns the declaration that it
// replaced, if any. tx must be READ COMMITTED.
//
// That first one, and one that makes a plain currency spend others, reads all
// wallets while buyers wait.
func Declare(ctx context.Context, tx *txretry.Tx, d Declaration) (replaced *Declaration, err error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	if len(d.Spends) == 0 {
		d.Spends = nil
	}
	_, known, err := beginEditing(ctx, tx)
	if err != nil {
		return nil, err
	}
	for _, other := range slices.Sorted(maps.Keys(known)) {
		if d.Spends != nil && slices.Contains(known[other], d.Currency) || known[other] != nil && slices.Contains(d.Spends, other) {
			return nil, problem.New(problem.CurrencyInUse, "a currency that spends others cannot be spent itself, as %q and %q would", other, d.Currency)
		}
	}
	spent, wasDeclared := known[d.Currency]
	if len(known) == 0 || d.Spends != nil && wasDeclared && spent == nil {
		if err := declareThoseInUse(ctx, tx, d); err != nil {
			return nil, err
		}
	}
	tx.Queue(`INSERT INTO currencies (currency) SELECT unnest($1::text[]) ON CONFLICT DO NOTHING`, d.Spends)
	tx.Queue(`INSERT INTO currencies VALUES ($1, $2) ON CONFLICT (currency) DO UPDATE SET spends = $2`, d.Currency, d.Spends)
	if wasDeclared {
		replaced = &Declaration{d.Currency, spent}
	}
	return replaced, nil
}

// Declare is the function of that name, in a transaction of its own.
func (s *Shop) Declare(ctx context.Context, d Declaration) error {
	_, err := txretry.Run(ctx, s.reads, func(ctx context.Context, tx *txretry.Tx) (*Declaration, error) {
		return Declare(ctx, tx, d)
	}, txretry.WithIsolation(pgx.ReadCommitted))
	return err
}

func declareThoseInUse(ctx context.Context, tx *txretry.Tx, d Declaration) error {
	stopBuyers(tx)
	tx.Queue(`SET LOCAL enable_seqscan = on`)
	var isGiven bool
	err := tx.QueryRow(ctx, `
		WITH used AS (SELECT currency, bool_or(given) AS given FROM currencies_in_use GROUP BY currency),
		declared AS (INSERT INTO currencies (currency) SELECT currency FROM used ON CONFLICT DO NOTHING)
		SELECT EXISTS (SELECT FROM used WHERE currency = $1 AND given)`, d.Currency).Scan(&isGiven)
	if isGiven && d.Spends != nil {
		return problem.New(problem.CurrencyInUse,
			"users have held %q, or an item or a campaign gives it, so it cannot spend others; declare a new name, and list %[1]q in its spends", d.Currency)
	}
	return err
}
