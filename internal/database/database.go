// Package database opens the service's connection pools, and keeps one kind of
// work or one dead session from holding up the others.
package database

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	connectTimeout = 3 * time.Second
	// An idle connection is pinged before use; one that stays silent is replaced.
	pingAfterIdle = time.Second
	pingTimeout   = time.Second
	// pgx would wait 15 s for a silent server to hang up, and keep the
	// connection's place in the pool meanwhile.
	closeTimeout = time.Second
)

// Nearly every statement goes by an index, and must do so even when statistics
// date from an empty table. A query that reads a whole table turns enable_seqscan
// back on for its transaction. A server that does not wait for the disk would
// lose acknowledged purchases, so that default is overridden too. Without the
// keepalives, a dead host's sessions would count against the limits for hours. The
// format lets the schema tell this program from the first release.
const sessionSQL = `
SELECT set_config('enable_seqscan', 'off', false),
       set_config('jit', 'off', false),
       set_config('plan_cache_mode', 'force_generic_plan', false),
       set_config('default_transaction_isolation', 'read committed', false),
       set_config('idle_in_transaction_session_timeout', '5s', false),
       set_config('tcp_keepalives_idle', '15', false),
       set_config('tcp_keepalives_interval', '5', false),
       set_config('tcp_keepalives_count', '3', false),
       set_config('purchased.format', '2', false),
       set_config('TimeZone', 'UTC', false),
       set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)`

// Open returns a plain pool of up to size connections, for a command. It fails
// if the database cannot be reached or is not in UTF8, or with
// ErrSharedSessions. Times read through it are in UTC.
func Open(ctx context.Context, url string, size int32) (*pgxpool.Pool, error) {
	config, err := checkedConfig(ctx, url)
	if err != nil {
		return nil, err
	}
	config.MaxConns = size
	return pgxpool.NewWithConfig(ctx, config)
}

// checkedConfig connects once, to refuse a database that would give wrong results.
func checkedConfig(ctx context.Context, url string) (*pgxpool.Config, error) {
	config, err := parseConfig(url)
	if err != nil {
		return nil, err
	}
	conn, err := pgconn.ConnectConfig(ctx, &config.ConnConfig.Config)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close(ctx) }()
	if encoding := conn.ParameterStatus("server_encoding"); encoding != "UTF8" {
		return nil, fmt.Errorf("the database's encoding is %s, which would garble ids and names: use one made with "+
			"`createdb --encoding=UTF8 --template=template0`", encoding)
	}
	return config, requireOwnSessions(ctx, conn, &config.ConnConfig.Config)
}

func parseConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the database URL names a file that cannot be read: %w", unreadable)
	}
	if err != nil {
		// The parser hides passwords only as well as it understood the text.
		return nil, errors.New("the database URL is not of the form postgres://user:password@host:port/database?option=value, " +
			"or has a bad option, such as an unknown sslmode or an sslrootcert that is not PEM")
	}
	session := &config.ConnConfig.Config
	session.RuntimeParams["client_encoding"] = "UTF8"
	if session.RuntimeParams["application_name"] == "" {
		session.RuntimeParams["application_name"] = "purchased"
	}
	if session.ConnectTimeout == 0 {
		// The dialer's own timeout bounds a cancel request.
		session.ConnectTimeout, session.DialFunc = connectTimeout, (&net.Dialer{Timeout: connectTimeout}).DialContext
	}
	otherServer := func(other *pgconn.FallbackConfig) bool {
		return other.Host != session.Host || other.Port != session.Port
	}
	if session.ValidateConnect == nil && slices.ContainsFunc(session.Fallbacks, otherServer) {
		session.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	config.PingTimeout = pingTimeout
	config.AfterConnect = prepareSession
	config.PrepareConn = dropIfReadOnly
	config.BeforeClose = func(conn *pgx.Conn) {
		socket := conn.PgConn().Conn()
		time.AfterFunc(closeTimeout, func() { _ = socket.Close() })
	}
	return config, nil
}

func prepareSession(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn.TypeMap().RegisterType(&pgtype.Type{
		Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
	})
	_, err := conn.Exec(ctx, sessionSQL)
	return err
}
