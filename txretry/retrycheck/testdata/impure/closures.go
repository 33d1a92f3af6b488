package impure

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rabbitmq/amqp091-go"
	"go.opentelemetry.io/otel/metric"
	"golang.org/x/sync/semaphore"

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
	n int, names []string, lines []line, pointers []*line, byName map[string]int, first *line,
	tally *helper.Tally, hits *atomic.Int64, events chan int, mail mailer, hooks struct{ sold func() }, sum *big.Int,
	buffer *bytes.Buffer, seen *sync.Map, sales metric.Int64Counter, sold prometheus.Counter,
	channel *amqp091.Channel, plain pgx.Tx, slots *semaphore.Weighted, boxed any,
) {
	// A counter.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		n++ // want `^writes to captured variable n, and the next attempt starts from that value: reset it at the top of the closure, or keep it local$`
		return nil, nil
	})

	// An append that is kept.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		names = append(names, "a") // want `writes to captured variable names`
		return nil, nil
	})

	// An append into spare capacity.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return append(names, "a"), nil // doubt `writes to captured variable names`
	})

	// A map write.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		byName["a"] = 1 // want `writes to captured variable byName`
		return nil, nil
	})

	// A delete.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		delete(byName, "a") // want `writes to captured variable byName`
		return nil, nil
	})

	// A copy.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		copy(names, []string{"a"}) // want `writes to captured variable names`
		return nil, nil
	})

	// An element.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		lines[0].count = 1 // want `writes to captured variable lines`
		return nil, nil
	})

	// A pointer inside a copied element.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		for _, l := range lines {
			l.next.count++ // want `writes to captured variable lines`
		}
		return nil, nil
	})

	// A shallow clone.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		slices.Clone(pointers)[0].count++ // want `writes to captured variable pointers`
		return nil, nil
	})

	// A pointer that went through a local map and an iterator.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		local := map[int]*line{1: first}
		for l := range maps.Values(maps.Clone(local)) {
			l.count++ // want `writes to captured variable first`
		}
		return nil, nil
	})

	// A captured map inside a local struct.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		helper.Save(tx, &helper.Tally{ByName: byName}) // want `writes to captured variable byName`
		return nil, nil
	})

	// A field that is replaced on one path only.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		l := *first
		if n > 0 {
			l.tags = slices.Clone(l.tags)
		}
		l.tags[0] = "a" // want `writes to captured variable first`
		return nil, nil
	})

	// A package-level variable.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		total++ // want `writes to package-level variable impure.total`
		return nil, nil
	})

	// An atomic.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		hits.Add(1) // want `captured variable hits with atomic.Int64.Add`
		return nil, nil
	})

	// A sync.Map.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		seen.Store(1, 1) // want `captured variable seen with sync.Map.Store`
		return nil, nil
	})

	// A buffer.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		fmt.Fprintln(buffer, "a") // want `captured variable buffer with fmt.Fprintln`
		return nil, nil
	})

	// A buffer behind an encoder.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, json.NewEncoder(buffer).Encode(1) // want `captured variable buffer with json.NewEncoder`
	})

	// A big number.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		sum.Add(sum, big.NewInt(1)) // want `captured variable sum with big.Int.Add`
		return nil, nil
	})

	// A scan into an input.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, tx.QueryRow(ctx, "select $1", n).Scan(&n) // want `captured variable n with pgx.Row.Scan, and the next`
	})

	// A scan in a callback.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		tx.Queue("select 1").QueryRow(func(row pgx.Row) error {
			return row.Scan(&first.count) // doubt `captured variable first with pgx.Row.Scan`
		})
		return nil, nil
	})

	// ForEachRow.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		rows, _ := tx.Query(ctx, "select 1")
		return pgx.ForEachRow(rows, []any{&first.count}, func() error { return nil }) // doubt `captured variable first with pgx.ForEachRow`
	})

	// Unmarshalling.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, json.Unmarshal(nil, first) // doubt `captured variable first with json.Unmarshal`
	})

	// Sorting.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		slices.Sort(names) // want `captured variable names with slices.Sort`
		return nil, nil
	})

	// Sorting through an interface.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		sort.Slice(lines, func(i, j int) bool { return i < j }) // want `captured variable lines with sort.Slice`
		return nil, nil
	})

	// Reversing.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		slices.Reverse(names) // want `writes to captured variable names`
		return nil, nil
	})

	// Copying into a map.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		maps.Copy(byName, map[string]int{"a": 1}) // want `writes to captured variable byName`
		return nil, nil
	})

	// State behind an interface.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		boxed.(*line).count++ // want `writes to captured variable boxed`
		return nil, nil
	})

	// State in the context.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		ctx.Value("line").(*line).count++ // want `writes to parameter ctx`
		return nil, nil
	})

	// A method in another package.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		tally.Add("a") // want `writes to captured variable tally.*\n.*\n\tin helper.Tally.Add .*\n\tin deep.Bump \(deep.go:\d+\)$`
		return nil, nil
	})

	// A callback of a generic helper.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		helper.Each(pointers, func(l *line) {
			l.count++ // want `writes to captured variable pointers`
		})
		return nil, nil
	})

	// A deferred write.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		defer func() { n *= 2 }() // want `writes to captured variable n`
		return nil, nil
	})

	// Recursion.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		countDown(first, 3) // want `writes to captured variable first`
		return nil, nil
	})

	// A send.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		events <- 1 // want `sends on a channel`
		return nil, nil
	})

	// A send in a select.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		select {
		case events <- 1: // want `sends on a channel`
		default:
		}
		return nil, nil
	})

	// A receive.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return <-events, nil // want `receives from a channel in captured variable events`
	})

	// A close.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		close(events) // want `closes a channel`
		return nil, nil
	})

	// A goroutine.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		go fmt.Println() // want `starts a goroutine`
		return nil, nil
	})

	// A timer.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		time.AfterFunc(time.Second, func() {}) // want `time.AfterFunc starts a goroutine`
		return nil, nil
	})

	// HTTP.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return http.Get("") // want `http.Get uses the network`
	})

	// A response.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		http.Error(nil, "", http.StatusConflict) // want `http.Error uses the network`
		return nil, nil
	})

	// A file.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, os.WriteFile("", nil, 0) // want `os.WriteFile touches files`
	})

	// A library function as a value.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		remove := os.Remove
		if n > 0 {
			remove = func(string) error { return nil }
		}
		return nil, remove("") // want `os.Remove touches files`
	})

	// A process.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, new(exec.Cmd).Run() // want `exec.Cmd.Run runs a process`
	})

	// Mail, two packages away.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, helper.Notify("a") // want `^smtp.SendMail sends mail on every attempt: do it after the commit.*\n.*\n\tin helper.Notify .*\n\tin deep.Mail `
	})

	// A broker.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, channel.PublishWithContext(ctx, "", "", false, false, amqp091.Publishing{}) // want `talks to a broker`
	})

	// An OpenTelemetry counter.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		sales.Add(ctx, 1) // want `updates a metric`
		return nil, nil
	})

	// A Prometheus counter.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		sold.Inc() // want `updates a metric`
		return nil, nil
	})

	// The pool.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return pool.Exec(ctx, "select 1") // want `pgxpool.Pool.Exec reaches the database outside the transaction`
	})

	// The pool behind an interface.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, ping(ctx, pool) // want `pgxpool.Pool.Ping reaches`
	})

	// Another transaction.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return plain.Exec(ctx, "select 1") // want `pgx.Tx.Exec uses another transaction`
	})

	// A nested Run.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return txretry.Run(ctx, pool, func(Ctx, *Tx) (int, error) { return 0, nil }) // want `txretry.Run commits a second transaction`
	})

	// A captured interface.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, mail.Send("a") // want `calls impure.mailer.Send on captured variable mail`
	})

	// A captured interface, handed to a helper.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, greet(tx, mail) // want `calls impure.mailer.Send on captured variable mail`
	})

	// A captured function.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		hooks.sold() // want `calls a function value in captured variable hooks`
		return nil, nil
	})

	// A local value in an interface.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		var local mailer = countingMailer{}
		return nil, local.Send("a") // want `writes to package-level variable impure.total`
	})

	// One of the implementations of a sealed interface.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		commands[0].apply() // want `writes to package-level variable impure.commands`
		return nil, nil
	})

	// An unknown library.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return slots.TryAcquire(1), nil // doubt `semaphore.Weighted.TryAcquire of an unknown library`
	})

	// A helper that takes the Tx has its own report.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		return nil, audit(ctx, tx)
	})

	// An ignore comment without a reason.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		//retrycheck:ignore // want `needs a reason`
		n++ // want `writes to captured variable n`
		return nil, nil
	})

	// An ignore comment covers one statement.
	txretry.Run(ctx, pool, func(ctx Ctx, tx *Tx) (any, error) {
		n++ //retrycheck:ignore attempts are counted on purpose
		n-- // want `writes to captured variable n`
		return nil, nil
	})
}
