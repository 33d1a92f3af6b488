package shop

import (
	"bytes"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/cockroach-go/v2/other"
	"google.golang.org/grpc/status"

	"example.com/stranger/db"
)

type counting struct{ source io.Reader }

func (c *counting) Read(p []byte) (int, error) { return c.source.Read(p) }

func readers(s *db.Store, r io.Reader, rows *csv.Reader, values *json.Decoder, file io.ReadSeeker, request *http.Request, data string) {
	s.InTx(func(*sql.Tx) error {
		csv.NewReader(r).ReadAll()          // want `reads from captured variable r with csv.NewReader, and the next attempt finds it used up`
		json.NewDecoder(r).Decode(new(int)) // want `reads from captured variable r`
		io.Copy(io.Discard, r)              // want `reads from captured variable r`
		io.ReadAll(io.LimitReader(r, 1))    // want `reads from captured variable r`
		new(bytes.Buffer).ReadFrom(r)       // want `reads from captured variable r`
		io.ReadAll(io.MultiReader(nil, r))  // want `reads from captured variable r`
		io.ReadAll(&counting{r})            // want `reads from captured variable r`
		io.ReadAll(request.Body)            // want `reads from captured variable request`
		rows.Read()                         // want `reads from captured variable rows`
		values.Decode(new(int))             // want `reads from captured variable values`
		io.ReadAll(strings.NewReader(data))
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		_, err := io.ReadAll(file)
		return err
	})
}

type order struct {
	id, version int
	lines       []string
}

func results(s *db.Store, request *http.Request, verbose bool) (out, reused []string, byID map[int]string, o order, n int, text bytes.Buffer) {
	slots := make([]int, 3)
	s.InTx(func(tx *sql.Tx) error {
		out, reused, byID = nil, reused[:0], map[int]string{}
		text.Reset()
		rows, err := tx.Query("select 1", request.Referer())
		if err != nil {
			return status.Error(13, "failed")
		}
		for rows.Next() {
			out = append(out, "a")
			reused = append(reused, "a")
			byID[1] = "a"
			fmt.Fprint(&text, "a")
		}
		if err := tx.QueryRow("select 1").Scan(&o.id); err != nil {
			return fmt.Errorf("scan: %w", err)
		}
		for i := range slots {
			slots[i] = o.id
		}
		if verbose {
			o.version = o.id
		}
		if err = rows.Err(); err == nil {
			n = o.id
		}
		return err
	})
	println(slots)
	return out, reused, byID, o, n, text
}

func carried(s *db.Store, o *order) (out []string, id int) {
	query := "select 1"
	seen := map[int]bool{}
	s.InTx(func(tx *sql.Tx) error {
		tx.Exec(query)
		query = "select 2"     // want `captured variable query, and the next attempt`
		out = append(out, "a") // want `captured variable out, and the next attempt`
		o.version++            // want `captured variable o, and the next attempt`
		if !seen[1] {
			seen[1] = true // want `captured variable seen, and the next attempt`
		}
		if id == 0 {
			return tx.QueryRow("insert").Scan(&id) // want `captured variable id with sql.Row.Scan, and the next attempt`
		}
		return nil
	})
	db.WithReset(s, func(*sql.Tx) error {
		out = append(out, "a")
		return nil
	}, func() { out = nil })
	return out, id
}

func latched(s *db.Store) (created, cleared bool, reason string, kicked map[int]bool) {
	kicked = map[int]bool{}
	var scratch int
	s.InTx(func(tx *sql.Tx) error {
		cleared = false
		var n int
		if err := tx.QueryRow("select 1").Scan(&n); err != nil {
			reason = "no row"
			return err
		}
		if n == 0 {
			return nil
		}
		scratch = n
		created = scratch > 0 // want `captured variable created on some paths only`
		kicked[n] = true      // want `captured variable kicked on some paths only`
		cleared = true
		return nil
	})
	return created, cleared, reason, kicked
}

type (
	Cache interface {
		Forget(int)
		Get(int) string
	}
	Mailer interface{ Send(string) error }
	Prices interface{ Of(string) (int, error) }
	Orders interface{ Save(*sql.Tx) error }
)

type memory struct {
	lock    sync.Mutex
	entries map[int]string
	hits    int
}

func (m *memory) Forget(id int) {
	m.lock.Lock()
	defer m.lock.Unlock()
	delete(m.entries, id)
}

func (m *memory) Get(id int) string {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.hits++
	return m.entries[id]
}

func insert(pool *sql.DB, tx *sql.Tx) (err error) {
	if tx != nil {
		_, err = tx.Exec("insert")
	} else {
		_, err = pool.Exec("insert")
	}
	return err
}

func effects(s *db.Store, cache Cache, mailer Mailer, prices Prices, orders Orders) {
	s.InTx(func(tx *sql.Tx) error {
		cache.Forget(1)            // want `captured variable cache on every attempt: a rollback does not undo that`
		mailer.Send("a")           // want `calls shop.Mailer.Send on captured variable mailer`
		s.DB.Exec("delete from t") // want `sql.DB.Exec reaches the database outside the transaction`
		insert(s.DB, nil)          // want `sql.DB.Exec reaches the database outside the transaction`
		s.DB.QueryRow("select 1")  // doubt `sql.DB.QueryRow reaches the database`
		cache.Get(1)               // doubt `captured variable cache`
		prices.Of("a")             // doubt `calls shop.Prices.Of`
		other.Compute()            // doubt `other.Compute of an unknown library`
		return errors.Join(insert(s.DB, tx), orders.Save(tx))
	})
}

func fill(o *order, id int) {
	if o == nil {
		return
	}
	o.id = id
}

func repeatable(s *db.Store, serial *atomic.Int64, wake chan struct{}, mode int) (o order, seen map[int]int) {
	s.InTx(func(tx *sql.Tx) error {
		for key := range seen {
			delete(seen, key)
		}
		seen[1]++
		fill(&o, 1)
		o.id++
		mode |= 4
		tx.Exec("insert", mode, serial.Add(1)) // doubt `atomic.Int64.Add`
		serial.Add(1)                          // want `atomic.Int64.Add`
		select {
		case wake <- struct{}{}: // doubt `sends on a channel`
		default:
		}
		return nil
	})
	return o, seen
}
