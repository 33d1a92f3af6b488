package database

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestOnlyAPoolerThatSharesSessionsIsRefused(t *testing.T) {
	t.Parallel()
	url := testenv.DatabaseURL(t)
	for name, pooler := range map[string]struct {
		lend func(client, query int) (session int)
		want error
	}{
		"a session for each client": {func(client, _ int) int { return client }, nil},
		"the last one used":         {func(int, int) int { return 0 }, ErrSharedSessions},
		"each in turn":              {func(_, query int) int { return query % 3 }, ErrSharedSessions},
	} {
		pool, err := Open(t.Context(), startPooler(t, url, pooler.lend), 2)
		if assert.ErrorIs(t, err, pooler.want, name) && err == nil {
			pool.Close()
		}
	}
}

func TestABadURLIsExplainedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for options, cause := range map[string]string{
		"sslmode=verify-full&sslrootcert=/no/such/ca.pem": "/no/such/ca.pem: no such file",
		"sslmode=verifyfull":                              "sslmode",
	} {
		_, err := Open(t.Context(), "postgres://shop:hunter2@127.0.0.1/shop?"+options, 2)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// startPooler runs each simple query on the one of three real sessions that lend chooses.
func startPooler(t *testing.T, url string, lend func(client, query int) int) string {
	t.Helper()
	var (
		sessions [3]*pgconn.PgConn
		mu       sync.Mutex
		queries  int
	)
	for i := range sessions {
		session, err := pgconn.Connect(t.Context(), url)
		require.NoError(t, err)
		t.Cleanup(func() { _ = session.Close(context.Background()) })
		sessions[i] = session
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client := 0; ; client++ {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serveClient(conn, func(sql string) [][]byte {
				mu.Lock()
				defer mu.Unlock()
				queries++
				results, err := sessions[lend(client, queries)].Exec(t.Context(), sql).ReadAll()
				assert.NoError(t, err)
				return results[len(results)-1].Rows[0]
			})
		}
	}()
	return "postgres://shop@" + listener.Addr().String() + "/shop?sslmode=disable"
}

func serveClient(conn net.Conn, lastRowOf func(sql string) [][]byte) {
	defer conn.Close()
	backend := pgproto3.NewBackend(conn, conn)
	if _, err := backend.ReceiveStartupMessage(); err != nil {
		return
	}
	backend.Send(&pgproto3.AuthenticationOk{})
	backend.Send(&pgproto3.ParameterStatus{Name: "server_encoding", Value: "UTF8"})
	for {
		backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		_ = backend.Flush() // the next read fails too
		message, _ := backend.Receive()
		query, isQuery := message.(*pgproto3.Query)
		if !isQuery {
			return
		}
		backend.Send(&pgproto3.RowDescription{Fields: make([]pgproto3.FieldDescription, 1)})
		backend.Send(&pgproto3.DataRow{Values: lastRowOf(query.String)})
		backend.Send(&pgproto3.CommandComplete{})
	}
}
