package effects

import (
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
)

var email = Effect{
	Name: notifier.EmailConsumer, Label: "E-mail", Done: "accepted by the mail server", Types: tradeEvents, IsReceipt: true,
	Unwanted: "the user had no address",
	Sender: func(setup Setup) *outbox.Sender {
		if setup.SMTP == nil {
			return nil
		}
		return notifier.NewEmailSender(setup.Pool, setup.SMTP, setup.Templates)
	},
}
