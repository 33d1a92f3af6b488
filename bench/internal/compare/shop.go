package compare

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/load"
)

const (
	price       = 10
	funds       = 1_000_000_000
	limitedItem = "limited" // its stock is never reached, so that every purchase counts
)

func user(n int) string { return "user" + strconv.Itoa(n) }

func (b *bench) anyUser() string { return user(rand.IntN(b.Users)) }

func (b *bench) anyItem() string { return "item" + strconv.Itoa(rand.IntN(b.Items)) }

func (b *bench) buySpread(_ int, r *load.Request) { r.Buy(b.anyUser(), b.anyItem()) }

func (b *bench) buyLimited(_ int, r *load.Request) { r.Buy(b.anyUser(), limitedItem) }

// A bundle has five lines: its price, and four items.
func (b *bench) buyBundle(_ int, r *load.Request) {
	r.Buy(b.anyUser(), "bundle"+strconv.Itoa(rand.IntN(b.Items)))
}

func (b *bench) buyFromOneWallet(_ int, r *load.Request) { r.Buy(user(0), b.anyItem()) }

// The peers, and a build of format 1, have other tables. This gives them the names and columns that the benchmarks use.
const sameNamesSQL = `DO $$ BEGIN IF to_regclass('catalogue') IS NULL THEN
	ALTER TABLE items ADD COLUMN IF NOT EXISTS contents jsonb;
	ALTER TABLE ledger ADD COLUMN IF NOT EXISTS operation_id uuid;
	CREATE VIEW catalogue AS TABLE items;
	CREATE VIEW stock AS TABLE items;
END IF; END $$`

// freshShop returns a new database with the catalogue and the funded users.
func (b *bench) freshShop(ctx context.Context, s system) (*lab.Database, error) {
	return b.lab.Fresh(ctx, b.binary(s), sameNamesSQL,
		fmt.Sprintf(`INSERT INTO catalogue (item_id, name, price, currency, active)
			SELECT 'item' || n, 'Item ' || n, %d, 'gold', true FROM generate_series(0, %d) n`, price, b.Items-1),
		fmt.Sprintf(`INSERT INTO catalogue (item_id, name, price, currency, active, stock)
			VALUES ('%s', 'Limited item', %d, 'gold', true, 1000000000)`, limitedItem, price),
		fmt.Sprintf(`INSERT INTO catalogue (item_id, name, price, currency, active, contents)
			SELECT 'bundle' || n, 'Bundle ' || n, %d, 'gold', true,
			       (SELECT jsonb_build_object('items', jsonb_object_agg('item' || (n + part * 7) %% %d, part)) FROM generate_series(1, 4) part)
			FROM generate_series(0, %[2]d - 1) n`, price, b.Items),
		fmt.Sprintf(`INSERT INTO wallets (user_id, currency, balance) SELECT 'user' || n, 'gold', %d FROM generate_series(0, %d) n`, funds, b.Users-1),
		`VACUUM (FREEZE, ANALYZE) wallets`,
		`DO $$ BEGIN EXECUTE 'ANALYZE ' || (SELECT relname FROM pg_class WHERE relname IN ('catalogue', 'items') AND relkind = 'r'); END $$`)
}

// checkBooks holds the database to what the client was told, and to itself.
func (b *bench) checkBooks(ctx context.Context, db *lab.Database, accepted int) error {
	return db.Expect(ctx, map[string]int{
		lab.PurchasesSQL:                       accepted,
		`SELECT count(entry_id) FROM outcomes`: accepted,
		`SELECT coalesce(-sum(amount), 0)::bigint FROM ledger WHERE kind = 'purchase'`:                                                           accepted * price,
		`SELECT (sum(balance) - (SELECT coalesce(sum(amount), 0) FROM ledger))::bigint FROM wallets`:                                             b.Users * funds,
		`SELECT (coalesce(sum(quantity), 0) - (SELECT coalesce(sum(quantity), 0) FROM ledger))::bigint FROM inventory`:                           0,
		`SELECT (coalesce(sum(sold), 0) - (SELECT count(*) FROM ledger WHERE item_id = 'limited'))::bigint FROM stock WHERE item_id = 'limited'`: 0,
	})
}

// checkEffects fails unless each purchase has one mail and was counted once.
func checkEffects(ctx context.Context, db *lab.Database, purchases int) error {
	return db.Expect(ctx, map[string]int{
		lab.CountedSQL: purchases, lab.ReceiptsSQL: purchases,
		`SELECT count(DISTINCT purchase_id) FROM mailbox`:                               purchases,
		`SELECT coalesce(sum(revenue), 0)::bigint FROM sales_daily WHERE item_id <> ''`: purchases * price,
	})
}
