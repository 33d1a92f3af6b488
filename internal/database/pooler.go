package database

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrSharedSessions means that a pooler lends one server session to several clients.
var ErrSharedSessions = errors.New("the database URL leads to a pooler in transaction mode, which would drop the settings and " +
	"the lock that keep purchases and migrations safe: connect to PostgreSQL directly, or use session mode")

// One round is enough on a quiet pooler. On a busy one, other clients can take
// and return sessions in just the order that hides the sharing.
const sharingRounds = 20

// requireOwnSessions fails unless the first connection keeps its server
// session. Queries work through a pooler in transaction mode, so nothing else
// would show that sessionSQL is being lost.
func requireOwnSessions(ctx context.Context, first *pgconn.PgConn, config *pgconn.Config) error {
	own, err := sessionOf(ctx, first, "")
	// A pooler makes up the process id that it announces.
	if err != nil || own == strconv.FormatUint(uint64(first.PID()), 10) {
		return err
	}
	second, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = second.Close(ctx) }()
	for range sharingRounds {
		// The open transaction keeps whichever session it was lent.
		other, err := sessionOf(ctx, second, "BEGIN;")
		if err != nil {
			return err
		}
		if other == own {
			return ErrSharedSessions
		}
		again, err := sessionOf(ctx, first, "")
		if err != nil {
			return err
		}
		if again != own {
			return ErrSharedSessions
		}
		if _, err := sessionOf(ctx, second, "ROLLBACK;"); err != nil {
			return err
		}
	}
	return nil
}

// sessionOf runs before, and returns the id of the server process that ran it.
func sessionOf(ctx context.Context, conn *pgconn.PgConn, before string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	results, err := conn.Exec(ctx, before+"SELECT pg_backend_pid()").ReadAll()
	if err != nil {
		return "", fmt.Errorf("get a database session (is a pooler out of them?): %w", err)
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}
