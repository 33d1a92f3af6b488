package notifier

import (
	"errors"
	"net/textproto"
	"regexp"
)

const (
	replyShuttingDown = 421
	replySignInFirst  = 530
)

// Postfix and Exim keep their refusal of the sender, the EHLO name or the client
// until RCPT TO, so the command does not tell whose fault it is. The enhanced
// status code (RFC 3463) does, and failing that, the text.
var (
	// An unknown or malformed recipient, their mailbox, or the message's size or content.
	statusOfReceipt = regexp.MustCompile(`^[45]\.(1\.([1-46]|10)|2\.[0-4]|3\.4|6\.\d+)\b`)
	statusOfSender  = regexp.MustCompile(`^[45]\.1\.[78]\b`)
	statusOfPolicy  = regexp.MustCompile(`^[45]\.7\.`)

	namesOurSide   = regexp.MustCompile(`(?i)\b(sender|helo|ehlo|client host|relay|authenticat)`)
	namesRecipient = regexp.MustCompile(`(?i)\brecipient\b`)
	// A reply may repeat an address, which can hold any word.
	quotedAddress = regexp.MustCompile(`\S*@\S*`)
)

// An smtpStage is how far a send had come when it failed.
type smtpStage int

const (
	beforeMessage smtpStage = iota
	afterMessage
)

// outcomeOf is what a failure means for this receipt. One that would meet every
// receipt postpones it.
func outcomeOf(err error, stage smtpStage) EmailOutcome {
	reply, answered := errors.AsType[*textproto.Error](err)
	switch {
	case !answered && stage == afterMessage:
		return EmailDeferred // it may have arrived; spending an attempt bounds the duplicates
	case !answered, reply.Code == replyShuttingDown, reply.Code == replySignInFirst:
		return EmailPostponed
	}
	text := quotedAddress.ReplaceAllString(reply.Msg, "")
	byPolicy := statusOfPolicy.MatchString(text) && !namesRecipient.MatchString(text)
	switch {
	case statusOfReceipt.MatchString(text):
	case statusOfSender.MatchString(text), namesOurSide.MatchString(text), byPolicy && stage == beforeMessage:
		return EmailPostponed
	case byPolicy:
		return EmailDeferred // this message's text, or every message of ours: the retries leave time to mend it
	}
	if reply.Code >= 500 {
		return EmailFailed
	}
	return EmailDeferred
}
