package compare

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/internal/service"
	"github.com/purchased/purchased/outbox"
)

const (
	prefetch      = 2000 // the most that a quorum queue allows
	ackEvery      = 500
	publishWindow = 2000
	silenceLimit  = time.Minute
)

// A flow is when each tenth of some events had reached both queues' consumers.
type flow struct {
	events  int
	started time.Time
	tenths  [10]time.Time
}

func (f flow) rate() float64 { return float64(f.events) / f.tenths[9].Sub(f.started).Seconds() }

// tenthRate is the rate of one tenth, from 0 to 9.
func (f flow) tenthRate(i int) float64 {
	from := f.started
	if i > 0 {
		from = f.tenths[i-1]
	}
	return float64(f.events) / 10 / f.tenths[i].Sub(from).Seconds()
}

// Queues of outside services, which get one message for each event.
var subscribers = []string{"bench.first", "bench.second"}

// withSubscribers calls work while these empty quorum queues are bound to the service's exchange.
func (b *bench) withSubscribers(queues []string, work func() error) error {
	err := b.lab.Channel(func(channel *amqp.Channel) error {
		err := channel.ExchangeDeclare(service.Exchange, amqp.ExchangeTopic, true, false, false, false, nil)
		for _, queue := range queues {
			_, failure := channel.QueueDeclare(queue, true, false, false, false, amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum})
			err = errors.Join(err, failure, channel.QueueBind(queue, "#", service.Exchange, false, nil))
		}
		return err
	})
	if err == nil {
		err = work()
	}
	return errors.Join(err, b.lab.DeleteQueues(queues))
}

// receive acknowledges that many events from both queues and does nothing else,
// while produce sends them. Produce returns when it began.
func (b *bench) receive(ctx context.Context, events int, produce func(context.Context) (time.Time, error)) (flow, error) {
	group, ctx := errgroup.WithContext(ctx)
	result, tenths := flow{events: events}, make([][10]time.Time, len(subscribers))
	for i, queue := range subscribers {
		group.Go(func() error { return b.acknowledge(ctx, queue, events, &tenths[i]) })
	}
	group.Go(func() (err error) {
		result.started, err = produce(ctx)
		return err
	})
	err := group.Wait()
	for _, ofQueue := range tenths {
		for i, at := range ofQueue {
			if at.After(result.tenths[i]) {
				result.tenths[i] = at
			}
		}
	}
	return result, err
}

func (b *bench) acknowledge(ctx context.Context, queue string, events int, tenths *[10]time.Time) error {
	conn, err := amqp.Dial(b.lab.AMQPURL)
	if err != nil {
		return err
	}
	defer conn.Close()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	if err := channel.Qos(prefetch, 0, false); err != nil {
		return err
	}
	deliveries, err := channel.ConsumeWithContext(ctx, queue, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	silence := time.AfterFunc(silenceLimit, func() { _ = conn.Close() })
	defer silence.Stop()
	received, tenth := 0, 0
	for delivery := range deliveries {
		if received++; received == events*(tenth+1)/10 {
			tenths[tenth] = time.Now()
			tenth++
		}
		if received%ackEvery == 0 || received == events {
			silence.Reset(silenceLimit)
			if err := delivery.Ack(true); err != nil || received == events {
				return err
			}
		}
	}
	return fmt.Errorf("%s delivered %d of %d events", queue, received, events)
}

// publishBare sends what the dispatcher would, as fast as confirms allow, with
// no database behind it.
func (b *bench) publishBare(ctx context.Context, events int) (started time.Time, err error) {

	conn, err := amqp.DialConfig(b.lab.AMQPURL, amqp.Config{Dial: func(network, address string) (net.Conn, error) {
		plain, err := new(net.Dialer).DialContext(ctx, network, address)
		return &bufferedConn{Conn: plain, buffer: bufio.NewWriterSize(plain, 64<<10)}, err
	}})
	if err != nil {
		return started, err
	}
	defer conn.Close()
	channel, err := conn.Channel()
	if err != nil {
		return started, err
	}
	if err := channel.Confirm(false); err != nil {
		return started, err
	}
	samples := lab.PurchaseEvents(publishWindow, b.anyUser)
	messages := make([]amqp.Publishing, len(samples))
	for i, event := range samples {
		messages[i] = publishingOf(event)
	}
	var inFlight [publishWindow]*amqp.DeferredConfirmation
	started = time.Now()
	for n := range events + publishWindow {
		slot := n % publishWindow
		if inFlight[slot] != nil {
			if confirmed, err := inFlight[slot].WaitContext(ctx); !confirmed {
				return started, errors.Join(err, errors.New("the broker did not confirm a message"))
			}
		}
		if n < events {
			if inFlight[slot], err = channel.PublishWithDeferredConfirm(service.Exchange, samples[slot].Type, true, false, messages[slot]); err != nil {
				return started, err
			}
		}
	}
	return started, nil
}

func publishingOf(event outbox.Event) amqp.Publishing {
	const envelope = `{"specversion":"1.0","id":%q,"source":"/purchased","type":%q,"subject":%q,"time":%q,"datacontenttype":"application/json","data":%s}`
	return amqp.Publishing{
		DeliveryMode: amqp.Persistent, ContentType: "application/cloudevents+json", MessageId: event.ID,
		Body: fmt.Appendf(nil, envelope, event.ID, event.Type, event.Aggregate, event.Time.UTC().Format(time.RFC3339Nano), event.Data),
	}
}

// bufferedConn gathers a millisecond's writes, as the AMQP client would make a
// system call for every message.
type bufferedConn struct {
	net.Conn
	mu     sync.Mutex
	buffer *bufio.Writer
}

func (c *bufferedConn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.buffer.Buffered() == 0 {
		time.AfterFunc(time.Millisecond, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			_ = c.buffer.Flush() // the next Write returns the error
		})
	}
	return c.buffer.Write(data)
}
