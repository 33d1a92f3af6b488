package rabbitmq

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Remove deletes the exchanges and the queues, with the messages in them. Stop
// publishers and sources first: they would declare everything again.
func (b *Broker) Remove(ctx context.Context) error {
	l, err := b.connect(ctx, func(channel *amqp.Channel) error {
		for _, queue := range b.config.Queues {
			if _, err := channel.QueueDelete(queue.Name, false, false, false); err != nil {
				return err
			}
		}
		return errors.Join(channel.ExchangeDelete(b.config.Exchange, false, false), channel.ExchangeDelete(b.bundleExchange(), false, false))
	})
	if err == nil {
		l.close()
	}
	return err
}
