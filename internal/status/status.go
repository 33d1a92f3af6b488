// Package status is the one answer to "is the shop well?". GET /status, the
// command, the console's banner, the gauge and the alerts all show it.
package status

import (
	"fmt"
	"time"
)

// A Code names a kind of problem. It is also the heading of its part of the runbook.
type Code string

// The codes.
const (
	DatabaseReadOnly   Code = "database_read_only"
	PurchasesFailing   Code = "purchases_failing"
	BrokerAway         Code = "broker_away"
	OutboxLag          Code = "outbox_lag"
	ConsumerBehind     Code = "consumer_behind"
	SubscriberRefusing Code = "subscriber_refusing"
	DeadLetters        Code = "dead_letters"
	EmailBehind        Code = "email_behind"
	CampaignStalled    Code = "campaign_stalled"
	ForeignEvents      Code = "foreign_events"
)

// Codes is every code, the gravest first.
var Codes = []Code{
	DatabaseReadOnly, PurchasesFailing, BrokerAway, OutboxLag, ConsumerBehind,
	SubscriberRefusing, DeadLetters, EmailBehind, CampaignStalled, ForeignEvents,
}

// A Problem is one thing that is wrong now.
type Problem struct {
	Code Code `json:"code"`
	// Detail says what is wrong, in whole sentences. It may quote other systems.
	Detail string `json:"detail"`
	// Runbook is where to read on, as a path in the manual.
	Runbook string `json:"runbook"`

	// unchecked says that the check itself failed.
	unchecked bool
}

// Problemf returns a problem with a formatted detail.
func Problemf(code Code, format string, args ...any) Problem {
	return Problem{Code: code, Detail: fmt.Sprintf(format, args...), Runbook: "docs/runbook.md#" + string(code)}
}

// A Status lists the problems, the gravest first. A code may appear more than once.
type Status struct {
	OK       bool      `json:"ok"`
	Problems []Problem `json:"problems"`
}

// Late is how long work may wait before that is a problem. Healthy work waits
// for milliseconds, and a problem must show within 30 s.
const Late = 15 * time.Second

func seconds(d time.Duration) time.Duration { return d.Round(time.Second) }
