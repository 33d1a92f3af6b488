package ops

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// An Action is the kind of its subject, a dot and a verb, such as item.update.
type Action string

// A Record says who did what.
type Record struct {
	ID      int64          `json:"id"`
	At      time.Time      `json:"at"`
	Actor   purchase.Actor `json:"actor"`
	Action  Action         `json:"action"`
	Subject string         `json:"subject"`
	Details
}

// Details are what an action changed. Each action sets those that apply to it.
type Details struct {
	Changes   []purchase.Difference `json:"changes,omitempty"`
	Reason    string                `json:"reason,omitzero"`
	Operation purchase.EntryID      `json:"operation_id,omitzero"`
	Purchase  purchase.EntryID      `json:"purchase_id,omitzero"`
	Lines     []purchase.Line       `json:"lines,omitempty"`
	Letters   int64                 `json:"letters,omitzero"`
}

// record queues the records of the desk's action. It sets their ids, times and actor.
func (d Desk) record(tx *txretry.Tx, records ...Record) {
	var rows columns.Table
	for _, r := range records {
		rows.Row().Text(string(r.Action)).Text(r.Subject).Text(string(encode(r.Details)))
	}
	rows.Queue(tx, `
		INSERT INTO staff_actions (action, subject, details, actor, form_key)
		SELECT action, subject, details::json, $4, CASE WHEN position = 1 THEN nullif($5, '') END
		FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS done (action, subject, details, position)`,
		d.caller.Name, d.formKey)
}

// encode is for values that were checked before they were stored. Bad UTF-8 is replaced.
func encode(value any) jsontext.Value {
	encoded, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return encoded
}

// differences compares two values by their JSON fields. A missing field counts as null.
func differences(before, after any) (found []purchase.Difference) {
	from, to := fieldsOf(before), fieldsOf(after)
	all := maps.Clone(from)
	maps.Copy(all, to)
	for _, field := range slices.Sorted(maps.Keys(all)) {
		if change := (purchase.Difference{Field: field, From: orNull(from[field]), To: orNull(to[field])}); !bytes.Equal(change.From, change.To) {
			found = append(found, change)
		}
	}
	return found
}

func fieldsOf(value any) map[purchase.Field]jsontext.Value {
	fields := map[purchase.Field]jsontext.Value{}
	if encoded := encode(value); encoded.Kind() == '{' {
		_ = json.Unmarshal(encoded, &fields) // it was just encoded
	}
	return fields
}

func orNull(value jsontext.Value) jsontext.Value {
	if value == nil {
		return jsontext.Value("null")
	}
	return value
}

// A LogFilter narrows the log. An empty field matches all.
type LogFilter struct {
	Actor   purchase.Actor
	Subject string
	// Kind is the part of an action before its dot.
	Kind string
}

// Log returns up to limit records with ids below before, newest first. A before of 0 starts at the newest.
func (o *Office) Log(ctx context.Context, filter LogFilter, before int64, limit int) ([]Record, error) {
	conditions, args := "", pgx.NamedArgs{"before": cmp.Or(before, math.MaxInt64), "limit": limit}
	for _, part := range []struct{ name, value, column string }{
		{"actor", string(filter.Actor), "actor"}, {"subject", filter.Subject, "subject"}, {"kind", filter.Kind, "split_part(action, '.', 1)"},
	} {
		if part.value == "" {
			continue
		}
		if err := purchase.CheckID(part.name, part.value); err != nil {
			return nil, err
		}
		conditions, args[part.name] = conditions+" AND "+part.column+" = @"+part.name, part.value
	}
	return o.records(ctx, `id < @before`+conditions+` ORDER BY id DESC LIMIT @limit`, args)
}

// Recorded returns the action that was taken under a key of [Desk.Once], or nil.
func (o *Office) Recorded(ctx context.Context, key string) (*Record, error) {
	found, err := o.records(ctx, `form_key = $1`, key)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

func (o *Office) records(ctx context.Context, condition string, argument any) ([]Record, error) {
	rows, _ := o.Pool.Query(ctx, `SELECT id, at, actor, action, subject, details::text FROM staff_actions WHERE `+condition, argument)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (r Record, err error) {
		var details []byte
		if err := row.Scan(&r.ID, &r.At, &r.Actor, &r.Action, &r.Subject, &details); err != nil {
			return r, err
		}
		return r, json.Unmarshal(details, &r.Details)
	})
}
