package effects

import (
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
)

var mail = Effect{
	Name: notifier.MailConsumer, Label: "Mail", Done: "delivered to the mailbox", Types: tradeEvents, IsReceipt: true,
	Handler: func(setup Setup) outbox.Handler { return setup.Templates.DeliverReceipts },
}
