package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The client drops a return that finds its listener full, so no more messages
// are in flight than the listener holds.
const maxInFlight = 2048

var (
	errUnconfirmed = errors.New("the broker did not confirm the message")
	errNacked      = errors.New("the broker answered with a nack, as it does for a full queue or one on a stopped node")
	errUnroutable  = errors.New("no queue is bound")
)

// An outlet is a connection that fails closed: messages are persistent, mandatory
// and confirmed. It is not safe for concurrent use.
type outlet struct {
	broker  *Broker
	link    *link
	returns chan amqp.Return
}

// connect connects and declares the topology, unless it is connected already.
func (o *outlet) connect(ctx context.Context) (err error) {
	if o.link != nil && !o.link.channel.IsClosed() {
		return nil
	}
	o.close()
	o.link, err = o.broker.connect(ctx, func(channel *amqp.Channel) error {
		o.returns = channel.NotifyReturn(make(chan amqp.Return, maxInFlight))
		return channel.Confirm(false)
	})
	return err
}

func (o *outlet) close() {
	if o.link != nil {
		o.link.close()
		o.link = nil
	}
}

// send sends the parcels together and waits for the broker's word on each.
func (o *outlet) send(ctx context.Context, parcels []parcel) (results []error) {
	for window := range slices.Chunk(parcels, maxInFlight) {
		results = append(results, o.sendWindow(ctx, window)...)
	}
	for i, err := range results {
		// A message that the broker will not have closes the channel without being
		// named, and takes the unconfirmed ones with it. Sent alone, only the culprit fails.
		if tooLarge(err) && len(parcels) > 1 {
			results[i] = o.sendWindow(ctx, parcels[i:i+1])[0]
		}
	}
	return results
}

func tooLarge(err error) bool {
	var closure closureError
	return errors.As(err, &closure) && closure.code == amqp.PreconditionFailed
}

// closureError is the broker closing the channel during a publish, as opposed
// to during a declaration, where the same code means a mismatched queue.
type closureError struct {
	error
	code int
}

func (o *outlet) sendWindow(ctx context.Context, parcels []parcel) []error {
	if err := cmp.Or(ctx.Err(), o.connect(ctx)); err != nil {
		return slices.Repeat([]error{err}, len(parcels))
	}
	l := o.link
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
		defer o.close() // severed, though the client may not have noticed yet
	}
	// A return comes before its ack, so all of them are here by now.
	returned := map[address]bool{}
	for len(o.returns) > 0 {
		r := <-o.returns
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
	if cause != nil || l.channel.IsClosed() || l.severed.Load() {
		return errUnconfirmed
	}
	return errNacked
}
