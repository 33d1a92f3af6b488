package txretry

import (
	"cmp"
	"reflect"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// rows tell the transaction how their query ended.
type rows struct {
	pgx.Rows
	done    func(error) error // nil once closed
	err     error
	columns []columnPlan
}

// A columnPlan is how to scan a column into one Go type.
type columnPlan struct {
	into reflect.Type
	plan pgtype.ScanPlan
}

// newRows returns rows that pass their error through done, once, when they are closed.
func newRows(inner pgx.Rows, done func(error) error) *rows {
	r := &rows{Rows: inner, done: done}
	if inner.Err() != nil {
		r.Close()
	}
	return r
}

func (r *rows) Next() bool {
	if r.Rows.Next() {
		return true
	}
	r.Close()
	return false
}

func (r *rows) Close() {
	if done := r.done; done != nil {
		r.done = nil
		r.Rows.Close()
		r.err = done(r.Rows.Err())
	}
}

func (r *rows) Err() error { return cmp.Or(r.err, r.Rows.Err()) }

// Scan does not use pgx's own, which after a failure discards the rest of the
// result, and with it any conflict that the server reports there.
func (r *rows) Scan(dest ...any) error {
	err := r.scan(dest)
	if err != nil {
		r.Close()
		r.err = cmp.Or(r.err, err)
	}
	return err
}

func (r *rows) scan(dest []any) error {
	if len(dest) == 1 {
		if scanner, ok := dest[0].(pgx.RowScanner); ok {
			return scanner.ScanRow(r)
		}
	}
	fields, values := r.FieldDescriptions(), r.RawValues()
	if len(dest) != len(fields) || len(values) != len(fields) {
		return pgx.ScanRow(nil, fields, values, dest...) // for its description of the mismatch
	}
	if r.columns == nil {
		r.columns = make([]columnPlan, len(fields))
	}
	for i, into := range dest {
		if into == nil {
			continue
		}
		column, field := &r.columns[i], &fields[i]
		if column.into != reflect.TypeOf(into) {
			*column = columnPlan{reflect.TypeOf(into), r.TypeMap().PlanScan(field.DataTypeOID, field.Format, into)}
		}
		if err := column.plan.Scan(values[i], into); err != nil {
			return pgx.ScanArgError{ColumnIndex: i, FieldName: field.Name, Err: err}
		}
	}
	return nil
}

// Conn hides the connection, through which a closure could commit.
func (r *rows) Conn() *pgx.Conn { return nil }

// failedRows returns rows that report err.
func failedRows(err error) pgx.Rows {
	failed, _ := pgx.FailedBatchResults(&pgx.Batch{}, err).Query()
	return failed
}

type row struct{ rows pgx.Rows }

func (r row) Scan(dest ...any) error {
	_, err := pgx.CollectOneRow(r.rows, func(found pgx.CollectableRow) (struct{}, error) {
		return struct{}{}, found.Scan(dest...)
	})
	return err
}
