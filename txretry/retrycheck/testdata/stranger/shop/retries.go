package shop

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net/http"
	"os"

	"cloud.google.com/go/firestore"
	"cloud.google.com/go/spanner"
	"github.com/cenkalti/backoff/v4"
	"github.com/cockroachdb/cockroach-go/v2/crdb"
	"github.com/cockroachdb/cockroach-go/v2/other"

	"example.com/stranger/db"
)

func libraries(ctx context.Context, pool *sql.DB, s *spanner.Client, f *firestore.Client) {
	crdb.ExecuteTx(ctx, pool, nil, func(*sql.Tx) error {
		return os.Remove("") // want `os.Remove touches files`
	})
	s.ReadWriteTransaction(ctx, func(context.Context, *spanner.ReadWriteTransaction) error {
		return os.Remove("") // want `os.Remove touches files`
	})
	f.RunTransaction(ctx, func(context.Context, *firestore.Transaction) error {
		return os.Remove("") // want `os.Remove touches files`
	})
}

func own(s *db.Store, t db.Transactor, tx *sql.Tx, n int) {
	s.InTx(func(*sql.Tx) error {
		return os.Remove("") // want `os.Remove touches files`
	})
	t.InTx(func(*sql.Tx) error {
		return os.Remove("") // want `os.Remove touches files`
	})
	db.Value(s, func(*sql.Tx) (int, error) {
		return 0, os.Remove("") // want `os.Remove touches files`
	})
	db.Restart(tx, func() error {
		tx.Exec("delete from t")
		return os.Remove("") // want `os.Remove touches files`
	})
	s.UntilCommitted(func(*sql.Tx) {
		os.Remove("") // want `os.Remove touches files`
	})
	other.Retry(func() error {
		n++ // want `captured variable n, and the next attempt`
		return nil
	})
	db.Recursive(func() error {
		n++ // want `captured variable n, and the next attempt`
		return os.Remove("")
	})
	db.Ranging(nil, func() error {
		n++ // want `captured variable n, and the next attempt`
		return nil
	})
	work := func(*sql.Tx) error {
		return os.Remove("") // want `os.Remove touches files`
	}
	s.InTx(work)
	s.InTx(removing(""))
}

func removing(name string) func(*sql.Tx) error {
	return func(*sql.Tx) error {
		return os.Remove(name) // want `os.Remove touches files`
	}
}

func loopAroundTheCall(s *db.Store, total int) error {
	for {
		fresh := 0
		err := s.Once(func(*sql.Tx) error {
			fresh++
			total++ // want `captured variable total, and the next attempt`
			return nil
		})
		if !errors.Is(err, sql.ErrTxDone) {
			return err
		}
	}
}

func notRetried(s *db.Store, n int) {
	s.Once(func(*sql.Tx) error { n++; return nil })
	s.EachShard(func(*sql.Tx) error { n++; return nil })
	db.NoRetry(func() error { n++; return nil })
	db.Poll(func() error { n++; return nil })
}

func generalHelper(s *db.Store, body io.Reader) (names []string, response *http.Response) {
	attempts, failures := 0, 0
	backoff.RetryNotify(func() (err error) {
		attempts++ // doubt `captured variable attempts`
		response, err = http.Get("")
		names = append(names, "a") // want `captured variable names, and the next attempt`
		return err
	}, nil, func(error) { failures++ })
	backoff.Retry(func() error {
		_, err := http.Post("", "", body) // want `reads from captured variable body with http.Post`
		return err
	}, nil)
	backoff.Retry(func() error {
		tx, _ := s.DB.Begin()
		os.Remove("") // want `os.Remove touches files`
		if err := tx.Commit(); err != nil {
			return err
		}
		return os.Remove("")
	}, nil)
	return names, response
}

type call struct {
	path string
	body io.Reader
}

func send(c call) error {
	_, err := http.Post(c.path, "", c.body)
	return err
}

func requests(body io.Reader) {
	get, pointer, put := call{path: "a"}, &call{path: "a"}, call{body: body}
	backoff.Retry(func() error {
		send(get)
		send(*pointer)
		return send(put) // want `reads from captured variable put`
	}, nil)
}

func preparedRequests(body io.Reader) {
	get, _ := http.NewRequest("GET", "", nil)
	post, _ := http.NewRequest("POST", "", body)
	renewed, _ := http.NewRequest("POST", "", body)
	backoff.Retry(func() error {
		http.DefaultClient.Do(get)
		renewed.Body, _ = renewed.GetBody()
		http.DefaultClient.Do(renewed)
		_, err := http.DefaultClient.Do(post) // want `reads from captured variable post with http.Client.Do`
		return err
	}, nil)
}
