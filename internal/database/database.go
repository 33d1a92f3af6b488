// Package database opens the service's connection pool.
package database

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	connectTimeout = 3 * time.Second
	// An idle connection is pinged before use; one that stays silent is replaced.
	pingTimeout = time.Second
)

// Nearly every statement goes by an index, and must do so even when statistics
// date from an empty table. A query that reads a whole table turns enable_seqscan
// back on for its transaction. A server that does not wait for the disk would
// lose acknowledged purchases, so that default is overridden too.
const sessionSQL = `
SELECT set_config('enable_seqscan', 'off', false),
       set_config('jit', 'off', false),
       set_config('plan_cache_mode', 'force_generic_plan', false),
       set_config('default_transaction_isolation', 'read committed', false),
       set_config('idle_in_transaction_session_timeout', '5s', false),
       set_config('TimeZone', 'UTC', false),
       set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)`

// Open returns a pool of up to size connections. It fails if the database
// cannot be reached, or with ErrSharedSessions. Times read through it are in UTC.
func Open(ctx context.Context, url string, size int32) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the database URL names a file that cannot be read: %w", unreadable)
	}
	if err != nil {
		// The parser hides passwords only as well as it understood the text.
		return nil, errors.New("the database URL is not of the form postgres://user:password@host:port/database?option=value, " +
			"or has a bad option, such as an unknown sslmode or an sslrootcert that is not PEM")
	}
	config.MaxConns = size
	config.PingTimeout = pingTimeout
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		conn.TypeMap().RegisterType(&pgtype.Type{
			Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
		})
		_, err := conn.Exec(ctx, sessionSQL)
		return err
	}
	if err := requireOwnSessions(ctx, &config.ConnConfig.Config); err != nil {
		return nil, err
	}
	return pgxpool.NewWithConfig(ctx, config)
}
