package effects

import (
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/outbox"
)

var sales = Effect{
	Name: metrics.SalesConsumer, Label: "Sales counters", Done: "updated", Types: tradeEvents,
	Handler: func(Setup) outbox.Handler { return metrics.CountSales },
}
