package rabbitmq

import (
	"context"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
)

// An Inspector asks the broker about the configured queues, over a connection
// that it keeps. It is safe for concurrent use.
type Inspector struct {
	broker *Broker
	mu     sync.Mutex
	link   *link
}

// Inspector returns an inspector, which connects when it is first used.
func (b *Broker) Inspector() *Inspector { return &Inspector{broker: b} }

// A QueueState is what the broker says of a queue.
type QueueState struct {
	// Waiting counts the messages that no consumer has been given yet.
	Waiting, Consumers int
}

// Inspect asks about one queue.
func (i *Inspector) Inspect(ctx context.Context, queue string) (_ QueueState, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return QueueState{}, err
	}
	if i.link == nil || i.link.channel.IsClosed() {
		i.disconnect()
		if i.link, err = i.broker.connect(ctx, func(*amqp.Channel) error { return nil }); err != nil {
			return QueueState{}, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, i.link.sever)()
	state, err := i.link.channel.QueueDeclarePassive(queue, true, false, false, false, nil)
	return QueueState{Waiting: state.Messages, Consumers: state.Consumers}, err
}

// Close ends the connection, if there is one.
func (i *Inspector) Close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.disconnect()
}

func (i *Inspector) disconnect() {
	if i.link != nil {
		i.link.close()
		i.link = nil
	}
}
