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

var (
	errUnconfirmed = errors.New("the broker did not confirm the message")
	errUnroutable  = errors.New("no queue is bound")
	errQueuesGone  = errors.New("the queues for this type are gone, and will be declared again")
)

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
	results := p.deliver(ctx, messages)
	for i, err := range results {
		// A refusal closes the channel without naming the message, and takes the
		// unconfirmed ones with it. Sent alone, only the culprit fails.
		if refused(err) && len(messages) > 1 {
			err = p.deliver(ctx, messages[i:i+1])[0]
		}
		switch {
		case errors.Is(err, errQueuesGone):
			p.Close() // reconnecting declares them
		case errors.Is(err, errUnroutable):
			err = fmt.Errorf("%w: %w to %q", outbox.ErrRejected, err, messages[i].Type)
		case refused(err):
			err = fmt.Errorf("%w: %w", outbox.ErrRejected, err)
		}
		results[i] = err
	}
	return results
}

// deliver sends each message by itself for subscribers and, if a configured
// queue takes its type, in a bundle. Any doubt about either is its result.
//
// Routing goes by type alone. So if the first of a type comes back because no
// subscriber is bound, the others would have too, and are spared the trip.
func (p *Publisher) deliver(ctx context.Context, messages []outbox.Message) []error {
	ofType := map[string][]int{}
	for i, message := range messages {
		ofType[message.Type] = append(ofType[message.Type], i)
	}
	var first, rest []parcel
	for eventType, positions := range ofType {
		first = append(first, p.broker.single(messages, positions[0]))
		if p.broker.hasQueueFor(eventType) {
			first = append(first, p.broker.bundles(messages, positions)...)
		}
	}
	results := make([]error, len(messages))
	note := func(positions []int, answer error) {
		for _, i := range positions {
			results[i] = cmp.Or(results[i], answer)
		}
	}
	noteSingle := func(eventType string, positions []int, answer error) {
		if !errors.Is(answer, errUnroutable) || !p.broker.hasQueueFor(eventType) {
			note(positions, answer)
		}
	}
	for i, answer := range p.send(ctx, first) {
		switch sent := first[i]; {
		case sent.exchange == p.broker.bundleExchange() && errors.Is(answer, errUnroutable):
			note(sent.positions, errQueuesGone)
		case sent.exchange == p.broker.bundleExchange():
			note(sent.positions, answer)
		case answer != nil:
			noteSingle(sent.routingKey, ofType[sent.routingKey], answer)
		default:
			for _, position := range ofType[sent.routingKey][1:] {
				rest = append(rest, p.broker.single(messages, position))
			}
		}
	}
	for i, answer := range p.send(ctx, rest) {
		noteSingle(rest[i].routingKey, rest[i].positions, answer)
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

func (p *Publisher) send(ctx context.Context, parcels []parcel) (results []error) {
	for window := range slices.Chunk(parcels, maxInFlight) {
		results = append(results, p.sendWindow(ctx, window)...)
	}
	return results
}

func (p *Publisher) sendWindow(ctx context.Context, parcels []parcel) []error {
	if err := cmp.Or(ctx.Err(), p.Connect(ctx)); err != nil {
		return slices.Repeat([]error{err}, len(parcels))
	}
	l := p.link
	defer context.AfterFunc(ctx, l.sever)()

	confirms := make([]*amqp.DeferredConfirmation, len(parcels))
	l.socket.cork()
	for i := range parcels {
		// A failed write leaves no confirmation, which counts as a nack below.
		confirms[i], _ = l.channel.PublishWithDeferredConfirm(parcels[i].exchange, parcels[i].routingKey, true, false, parcels[i].publishing)
	}
	if l.socket.uncork() != nil {
		l.sever()
	}

	results := make([]error, len(parcels))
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
	returned := map[address]bool{}
	for len(p.returns) > 0 {
		r := <-p.returns
		returned[address{r.Exchange, r.RoutingKey, r.MessageId}] = true
	}
	for i := range parcels {
		if returned[parcels[i].address] {
			results[i] = errUnroutable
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
