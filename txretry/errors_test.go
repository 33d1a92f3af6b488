package txretry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/txretry"
)

func TestAClosuresErrorIsNoOutageWhateverItsType(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	_, _, badAddress := net.SplitHostPort("no port")
	_, badURL := url.Parse(string([]byte{':'}))
	_, noFile := os.Open(t.TempDir() + "/none")
	otherLink := &net.OpError{Op: "read", Net: "tcp", Err: io.EOF}
	otherSite := &url.Error{Op: "Get", Err: otherLink}

	for _, own := range []error{badAddress, badURL, noFile, otherSite, otherLink, io.ErrUnexpectedEOF, context.DeadlineExceeded} {
		returned := afterDebit(t, b, func(context.Context, *txretry.Tx) error { return own })
		fromCallback := afterDebit(t, b, func(_ context.Context, tx *txretry.Tx) error {
			tx.Queue(readBalance, 1).QueryRow(func(row pgx.Row) error { return errors.Join(row.Scan(new(int)), own) })
			return nil
		})
		for _, err := range []error{returned, fromCallback} {
			require.ErrorIs(t, err, own)
			assert.False(t, txretry.Transient(err), "%T", own)
		}
	}
	for _, outsideRun := range []error{badAddress, badURL, noFile, otherSite} {
		assert.False(t, txretry.Transient(outsideRun), "%T", outsideRun)
	}
	b.assertUntouched(t)
}

func TestAnOutageIsOneEvenIfTheClosureHidesIt(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	err := afterDebit(t, b, func(ctx context.Context, tx *txretry.Tx) error {
		_, _ = tx.Exec(ctx, "select pg_terminate_backend(pg_backend_pid())")
		return errRefused
	})
	require.ErrorIs(t, err, errRefused)
	assert.True(t, txretry.Transient(err))
}

func TestALostLinkIsAnOutageOutsideRunToo(t *testing.T) {
	t.Parallel()
	pool, proxy := behindProxy(t, newBank(t))
	require.NoError(t, pool.Ping(t.Context()))
	proxy.Refuse()
	proxy.Cut()
	for range 2 { // on the old connection, and then in connecting
		_, err := pool.Exec(t.Context(), "select")
		assert.True(t, txretry.Transient(err), err)
	}
}

func TestStatesOfTheServerAreTransientAndThoseOfTheWorkAreNot(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	for want, states := range map[bool][]string{
		true:  {"08006", "25006", "25P03", "25P04", "26000", "53100", "53300", "55006", "55P03", "57014", "57P05", "58030", "72000"},
		false: {"08P01", "0A000", "22012", "23505", "25P02", "40002", "42P01", "54000", "55000", "P0001"},
	} {
		for _, state := range states {
			_, err := b.Exec(t.Context(), fmt.Sprintf("do $$ begin raise sqlstate '%s'; end $$", state))
			require.Equal(t, state, sqlState(err))
			assert.Equal(t, want, txretry.Transient(err), state)
		}
	}
	assert.True(t, txretry.Transient(&pgconn.PgError{Severity: "FATAL", Code: "08P01"}), "as PgBouncer reports its timeouts")
}

func TestAStatementOutdatedByAMigrationIsTransient(t *testing.T) {
	t.Parallel()
	pool := openPool(t, newBank(t).url, 1)
	read := func() error { return pool.QueryRow(t.Context(), readBalance, 1).Scan(new(int)) }
	require.NoError(t, read())
	_, err := pool.Exec(t.Context(), "alter table account alter balance type bigint")
	require.NoError(t, err)

	assert.True(t, txretry.Transient(read()))
	assert.NoError(t, read())
}
