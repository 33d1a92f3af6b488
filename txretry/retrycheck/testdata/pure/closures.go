package pure

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/big"
	"os"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/retrycheck/testdata/helper"
)

type (
	Ctx = context.Context
	Tx  = txretry.Tx
)

type line struct {
	name  string
	count int
	tags  []string
	next  *line
}

type mailer interface{ Send(to string) error }

// The cases share these parameters, which each closure captures.
func cases(ctx Ctx, pool *pgxpool.Pool,
	n int, names []string, lines []line, byName map[string]int, first *line, tally *helper.Tally,
	hits *atomic.Int64, lock *sync.RWMutex, price *big.Int, log *slog.Logger, tracer trace.Tracer,
	now func() time.Time, handle func(Ctx, *Tx) error, handler interface{ Handle(*Tx) }, commands []command, cause error,
) {
	// Statements.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		tx.Queue("select $1", names)
		return tx.Exec(ctx, "select $1", n)
	})

	// A local counter.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		count := n
		func() { count++ }()
		return count, nil
	})

	// A local slice.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		var kept []string
		for _, name := range names {
			kept = append(kept, name)
		}
		return kept, nil
	})

	// An append that has to copy.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return append(names[:len(names):len(names)], "a"), nil
	})

	// A local map.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		local := map[string]int{"a": byName["a"]}
		delete(local, "a")
		return nil, nil
	})

	// Copied elements.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		copied := make([]line, len(lines))
		copy(copied, lines)
		copied[0].count++
		for _, l := range lines {
			l.count++
		}
		return nil, nil
	})

	// A copied struct with a field replaced.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		l := *first
		l.tags = slices.Clone(l.tags)
		slices.Sort(l.tags)
		return nil, nil
	})

	// A local struct that also holds captured state.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		s := newState(lines)
		s.take(first)
		s.save(tx)
		return s, nil
	})

	// The same, by value.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		s := state{requests: lines, wallets: map[string]*line{}}
		s.take(first)
		return nil, nil
	})

	// A method in another package.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		local := helper.NewTally()
		local.Add("a")
		helper.Save(tx, local)
		return nil, nil
	})

	// One helper, with a local and with captured state.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		same(&line{}).count++
		return same(first).count, nil
	})

	// Several results.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		shared, local := both(first)
		local.count = shared.count
		return nil, nil
	})

	// A scan.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		var l line
		return l, tx.QueryRow(ctx, "select 1").Scan(&l.count, &l.tags)
	})

	// A queued read.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		found := map[string]*line{}
		tx.Queue("select 1").Query(func(rows pgx.Rows) error {
			for rows.Next() {
				var l line
				if err := rows.Scan(&l.name); err != nil {
					return err
				}
				found[l.name] = &l
			}
			return rows.Err()
		})
		return found, tx.Flush(ctx)
	})

	// ForEachRow.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		var one, sum int
		rows, _ := tx.Query(ctx, "select 1")
		return pgx.ForEachRow(rows, []any{&one}, func() error { sum += one; return nil })
	})

	// CollectRows.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		rows, _ := tx.Query(ctx, "select 1")
		found, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[line])
		found[0].count++
		return found, err
	})

	// CollectRows with captured state in each row.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		rows, _ := tx.Query(ctx, "select 1")
		found, err := pgx.CollectRows(rows, func(pgx.CollectableRow) (line, error) { return line{next: first}, nil })
		found[0].count++
		return found, err
	})

	// A function value that takes the Tx.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, handle(ctx, tx)
	})

	// An interface method that takes the Tx.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		handler.Handle(tx)
		return nil, nil
	})

	// A sealed interface.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		s := newState(lines)
		for _, c := range commands {
			c.apply(s)
		}
		return nil, nil
	})

	// A local value in an interface.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		var local mailer = &draft{}
		return nil, local.Send("a")
	})

	// The Tx behind an interface.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return insert(ctx, tx)
	})

	// A literal that takes the Tx, inside an attempt.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		steps := 0
		step := func(*Tx) { steps++ }
		step(tx)
		return nil, nil
	})

	// A method value of local state.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		save := newState(lines).save
		save(tx)
		return nil, nil
	})

	// JSON.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		encoded, _ := json.Marshal(first)
		var decoded line
		return decoded, json.Unmarshal(encoded, &decoded)
	})

	// Random numbers.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		var salt [8]byte
		rand.Read(salt[:])
		return uuid.New().String(), nil
	})

	// Clocks.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return time.Since(now()) + time.Until(time.Now()), nil
	})

	// Logs.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		log.InfoContext(ctx, "buying", "n", n)
		fmt.Fprintln(os.Stderr, n)
		return nil, nil
	})

	// Spans.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		_, span := tracer.Start(ctx, "buy")
		defer span.End()
		span.SetAttributes(attribute.Int("n", n))
		return nil, nil
	})

	// Sorting a clone.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		sorted := slices.Clone(lines)
		slices.SortFunc(sorted, func(a, b line) int { return cmp.Compare(a.name, b.name) })
		sort.Slice(sorted, func(i, j int) bool { return sorted[i].count < sorted[j].count })
		return slices.Insert(slices.Delete(sorted, 0, 1), 0, *first), nil
	})

	// Sorted keys.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return slices.Compact(slices.Sorted(maps.Keys(byName))), nil
	})

	// A cloned map.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		local := maps.Clone(byName)
		local["a"]++
		maps.Copy(local, byName)
		return nil, nil
	})

	// Concatenation.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		all := slices.Concat(names, names)
		slices.Reverse(all)
		return nil, nil
	})

	// A hash.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		hash := sha256.New()
		fmt.Fprint(hash, names)
		hash.Write([]byte(first.name))
		return hash.Sum(nil), nil
	})

	// Big numbers.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		total := new(big.Int).Mul(price, big.NewInt(2))
		return total.Add(total, price).Cmp(price) + price.Sign(), nil
	})

	// Iterators.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		var all []string
		for name := range tally.Names() {
			for part := range strings.SplitSeq(name, ",") {
				all = append(all, part)
			}
		}
		for chunk := range slices.Chunk(names, 2) {
			all = append(all, chunk...)
		}
		return nil, nil
	})

	// Builders.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		var text strings.Builder
		text.WriteString(first.name)
		return bytes.NewBufferString(text.String()).WriteByte('a'), nil
	})

	// Errors.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		var pgErr *pgconn.PgError
		if errors.As(cause, &pgErr) || errors.Is(cause, pgx.ErrNoRows) {
			return cause.Error(), fmt.Errorf("buy: %w", cause)
		}
		return nil, nil
	})

	// Reading under a lock, and an atomic load.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		lock.RLock()
		defer lock.RUnlock()
		return hits.Load(), nil
	})

	// The context.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		<-ctx.Done()
		return nil, ctx.Err()
	})

	// Mutual recursion.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return even(first), nil
	})

	// A recursive build.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		grow(nil, 3).next.count++
		return nil, nil
	})

	// A generic helper.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		sum := 0
		helper.Each(lines, func(l line) { sum += l.count })
		return nil, nil
	})

	// An ignore comment in another package.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return helper.Cached("a"), nil
	})

	// An ignore comment above a block.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		//retrycheck:ignore attempts are counted on purpose
		if tx.Attempt() > 1 {
			n++
		}
		return nil, nil
	})
}
