package crdb

import (
	"context"
	"database/sql"
)

func ExecuteTx(context.Context, *sql.DB, *sql.TxOptions, func(*sql.Tx) error) error { return nil }
