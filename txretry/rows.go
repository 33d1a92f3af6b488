package txretry

import "github.com/jackc/pgx/v5"

// rows finishes the batch that its query travelled in, and reports failures to
// the transaction, so that a closure cannot overlook one.
type rows struct {
	pgx.Rows
	tx      *Tx
	results pgx.BatchResults // nil once closed
	err     error
}

func (r *rows) Next() bool {
	if r.Rows.Next() {
		return true
	}
	r.Close()
	return false
}

func (r *rows) Close() {
	if r.results == nil {
		return
	}
	r.Rows.Close()
	r.tx.note(r.Rows.Err())
	r.err = r.tx.finish(r.results)
	r.results = nil
}

func (r *rows) Err() error {
	if err := r.Rows.Err(); err != nil {
		return err
	}
	return r.err
}

// Conn hides the connection, through which a closure could commit.
func (r *rows) Conn() *pgx.Conn { return nil }

// failedRows returns err, and rows that report it.
func failedRows(err error) (pgx.Rows, error) {
	return pgx.FailedBatchResults(&pgx.Batch{}, err).Query()
}

type row struct{ rows pgx.Rows }

func (r row) Scan(dest ...any) error {
	_, err := pgx.CollectOneRow(r.rows, func(found pgx.CollectableRow) (struct{}, error) {
		return struct{}{}, found.Scan(dest...)
	})
	return err
}
