package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/purchased/purchased/outbox"
)

// The client drops a return that finds its listener full, so no more messages
// are in flight than the listener holds.
const maxInFlight = 2048

const traceParentHeader = "traceparent"

var errUnconfirmed = errors.New("the broker did not confirm the message")

// A Publisher is an [outbox.Publisher] that fails closed: messages are
// persistent, mandatory and confirmed. It is not safe for concurrent use.
type Publisher struct {
	broker  *Broker
	link    *link
	returns chan amqp.Return
}

// Publisher returns a publisher, which connects when it is first used.
func (b *Broker) Publisher() *Publisher { return &Publisher{broker: b} }

// Connect connects and declares the topology, unless it is connected already.
func (p *Publisher) Connect(ctx context.Context) (err error) {
	if p.link != nil && !p.link.channel.IsClosed() {
		return nil
	}
	p.Close()
	p.link, err = p.broker.connect(ctx, func(channel *amqp.Channel) error {
		p.returns = channel.NotifyReturn(make(chan amqp.Return, maxInFlight))
		return channel.Confirm(false)
	})
	if err != nil {
		p.link = nil
	}
	return err
}

// Close ends the connection, if there is one.
func (p *Publisher) Close() {
	if p.link != nil {
		p.link.close()
		p.link = nil
	}
}

// Publish sends the messages together and waits for the broker's word on each.
// A message that no queue takes, or that the broker refuses outright, is
// [outbox.ErrRejected].
func (p *Publisher) Publish(ctx context.Context, messages []outbox.Message) []error {
	results := make([]error, 0, len(messages))
	for window := range slices.Chunk(messages, maxInFlight) {
		results = append(results, p.publishWindow(ctx, window)...)
	}
	return results
}

func (p *Publisher) publishWindow(ctx context.Context, messages []outbox.Message) []error {
	results := p.send(ctx, messages)
	if slices.ContainsFunc(results, func(err error) bool { return errors.Is(err, outbox.ErrRejected) }) {
		p.Close() // a queue may have been deleted: reconnecting declares it again
	}
	for i, err := range results {
		// A refusal closes the channel without naming the message, and takes the
		// unconfirmed ones with it. Sent alone, only the culprit fails.
		if refused(err) && len(messages) > 1 {
			err = p.send(ctx, messages[i:i+1])[0]
		}
		if refused(err) {
			err = fmt.Errorf("%w: %w", outbox.ErrRejected, err)
		}
		results[i] = err
	}
	return results
}

func refused(err error) bool {
	var closure closureError
	return errors.As(err, &closure) && closure.code == amqp.PreconditionFailed
}

// closureError is the broker closing the channel during a publish, as opposed
// to during a declaration, where the same code means a mismatched queue.
type closureError struct {
	error
	code int
}

func (p *Publisher) send(ctx context.Context, messages []outbox.Message) []error {
	if err := cmp.Or(ctx.Err(), p.Connect(ctx)); err != nil {
		return slices.Repeat([]error{err}, len(messages))
	}
	l := p.link
	defer context.AfterFunc(ctx, l.sever)()

	confirms := make([]*amqp.DeferredConfirmation, len(messages))
	l.socket.cork()
	for i, message := range messages {
		// A failed write leaves no confirmation, which counts as a nack below.
		confirms[i], _ = l.channel.PublishWithDeferredConfirm(p.broker.config.Exchange, message.Type, true, false, publishing(message))
	}
	if l.socket.uncork() != nil {
		l.sever()
	}

	results := make([]error, len(messages))
	var doubt error
	for i, confirm := range confirms {
		if !acked(ctx, confirm) {
			if doubt == nil {
				doubt = l.doubt(ctx)
			}
			results[i] = doubt
		}
	}
	if ctx.Err() != nil {
		defer p.Close() // severed, though the client may not have noticed yet
	}
	// A return comes before its ack, so all of them are here by now.
	returned := map[string]string{}
	for len(p.returns) > 0 {
		r := <-p.returns
		returned[r.MessageId] = r.ReplyText
	}
	for i, message := range messages {
		if reason, found := returned[message.ID]; found {
			results[i] = fmt.Errorf("%w: no queue is bound to %q (%s)", outbox.ErrRejected, message.Type, reason)
		}
	}
	return results
}

func acked(ctx context.Context, confirm *amqp.DeferredConfirmation) bool {
	if confirm == nil {
		return false
	}
	select {
	case <-confirm.Done():
	case <-ctx.Done():
	}
	return confirm.Acked()
}

// doubt explains a missing ack: a timeout, a closed channel or a nack.
func (l *link) doubt(ctx context.Context) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w in time: %w", errUnconfirmed, ctx.Err())
	}
	cause := l.closeCause()
	var closure *amqp.Error
	if errors.As(cause, &closure) {
		return closureError{fmt.Errorf("%w: %w", errUnconfirmed, cause), closure.Code}
	}
	return errUnconfirmed
}

func publishing(message outbox.Message) amqp.Publishing {
	publishing := amqp.Publishing{
		DeliveryMode: amqp.Persistent,
		ContentType:  "application/cloudevents+json",
		MessageId:    message.ID,
		Body:         message.Body,
	}
	if message.TraceParent != "" {
		publishing.Headers = amqp.Table{traceParentHeader: message.TraceParent}
	}
	return publishing
}
