package console

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

const historyShown = 10

// verbs stand between an actor and a subject.
var verbs = map[ops.Action]string{
	"user.refund": "refunded", "user.credit": "credited", "user.debit": "debited", "user.operation": "changed the holdings of",
	"item.create": "added the item", "item.update": "changed the item", "item.delete": "deleted the item",
	"currency.declare": "declared the currency",
	"campaign.put":     "wrote the campaign", "campaign.upload": "listed recipients of", "campaign.start": "started the campaign",
	"campaign.pause": "paused the campaign", "campaign.resume": "resumed the campaign", "campaign.cancel": "cancelled the campaign",
	"campaign.retry": "retried the failures of",
	"letter.redrive": "redrove", "letter.skip": "skipped",
	"staff.add": "added the member", "staff.update": "changed the role of", "staff.remove": "removed the member",
}

var subjectKinds = []string{"user", "item", "currency", "campaign", "letter", "staff"}

// A logRow is a record as a sentence: Actor, Verb, Object.
type logRow struct {
	ops.Record
	Verb, Object string
	// Page is that of the subject, if it has one.
	Page  string
	Moved []line
}

func (v *visit) logRow(record ops.Record) logRow {
	row := logRow{Record: record, Verb: cmp.Or(verbs[record.Action], string(record.Action)), Object: record.Subject, Moved: v.lines(record.Lines)}
	switch kind, verb, _ := strings.Cut(string(record.Action), "."); {
	case kind == "letter" && record.Subject == ops.AllLetters:
		row.Object = "every dead letter"
	case kind == "letter":
		row.Object = "dead letter #" + record.Subject
	case kind == "user", kind == "campaign", kind == "item" && verb != "delete":
		row.Page = link("/"+kind, "id", record.Subject)
	}
	return row
}

func (r logRow) IsRefund() bool { return r.Purchase != purchase.EntryID{} }

// plain writes a JSON value for a reader: text without quotes, and nothing for null or an empty object.
func plain(value jsontext.Value) (text string) {
	if json.Unmarshal(value, &text) != nil && string(value) != "{}" {
		return string(value)
	}
	return text
}

type logPage struct {
	list[logRow]
	Kinds []string
}

func (c *console) log(v *visit) (reply, error) {
	filter := ops.LogFilter{Actor: purchase.Actor(v.field("actor")), Subject: v.field("subject"), Kind: v.field("kind")}
	rows, err := readList(v, "log", parseSerial, func(before int64, limit int) ([]logRow, error) {
		records, err := c.Log(v.Context(), filter, before, limit)
		return mapped(records, v.logRow), err
	}, func(row logRow) int64 { return row.ID })
	answer := show("log", "Log", logPage{rows, subjectKinds})
	if problem.CodeOf(err) != "" {
		return answer.refused(err), nil
	}
	return answer, err
}

// history is the latest that was done to one subject.
func (c *console) history(v *visit, kind, subject string) ([]logRow, error) {
	records, err := c.Log(v.Context(), ops.LogFilter{Kind: kind, Subject: subject}, 0, historyShown)
	return mapped(records, v.logRow), err
}
