// Package rabbitmq carries an outbox's events over RabbitMQ 3.10 or later,
// through a durable topic exchange and quorum queues.
package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// Covers dialling, the handshake and declaring, for one address.
	connectTimeout = 5 * time.Second
	// A link that goes silent is given up after one and a half of these.
	heartbeat = 5 * time.Second
	// The longest wait for the broker to read an ack, or to answer a question.
	callTimeout = 5 * time.Second
	// The longest wait for the broker to acknowledge a goodbye.
	closeTimeout = time.Second
)

// Config says where the broker is and what must exist on it.
type Config struct {
	// URLs are amqp:// or amqps:// addresses of one cluster, tried in turn.
	URLs []string
	// Exchange is the topic exchange on which each event is one message, for
	// other programs to bind their queues to.
	Exchange string
	// Queues are declared on every connection, the publisher's too, so that
	// events are kept even before their consumer first runs.
	Queues []Queue
	// Optional lists the types, or patterns, of events that need no taker. Any other
	// event that neither Queues nor a subscriber takes is rejected.
	Optional []string
}

// A Queue is a durable quorum queue for a [Broker.Source] to read. It gets many
// events in each message, from a second exchange: Exchange + ".bundles".
type Queue struct {
	Name string
	// Types are the binding keys: event types, or patterns such as "order.*".
	Types []string
}

// A Broker makes publishers and sources, each with a connection of its own.
type Broker struct {
	config Config
	// preferred moves on when an address fails, so that a dead node is not tried first every time.
	preferred atomic.Int64
}

// New checks config. It does not connect: the broker may be away.
func New(config Config) (*Broker, error) {
	if len(config.URLs) == 0 || config.Exchange == "" {
		return nil, errors.New("rabbitmq: a URL and an exchange are required")
	}
	for i, url := range config.URLs {
		if err := checkURL(url); err != nil {
			return nil, fmt.Errorf("rabbitmq: URL %d %w", i+1, err)
		}
	}
	return &Broker{config: config}, nil
}

func checkURL(url string) error {
	uri, err := amqp.ParseURI(url)
	if err != nil {
		// The parser's own error would repeat the password.
		return errors.New("is not of the form amqp://user:password@host:port/vhost")
	}
	for _, file := range []string{uri.CACertFile, uri.CertFile, uri.KeyFile} {
		if file == "" {
			continue
		}
		// The client would ignore the file, and send the password in the clear.
		if uri.Scheme != "amqps" {
			return errors.New("names a certificate, but only amqps:// uses TLS")
		}
		if _, err := os.ReadFile(file); err != nil {
			return fmt.Errorf("names a file that cannot be read: %w", err)
		}
	}
	return nil
}

// A link is a connection with one channel.
type link struct {
	socket  *corkedConn
	conn    *amqp.Connection
	channel *amqp.Channel
	closed  chan *amqp.Error
	severed atomic.Bool
}

// connect returns a link on which the topology exists and prepare has run.
func (b *Broker) connect(ctx context.Context, prepare func(*amqp.Channel) error) (*link, error) {
	var failures error
	first := b.preferred.Load()
	for step := range int64(len(b.config.URLs)) {
		at := (first + step) % int64(len(b.config.URLs))
		l, err := b.connectTo(ctx, b.config.URLs[at], prepare)
		if err == nil {
			b.preferred.Store(at)
			return l, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

func (b *Broker) connectTo(ctx context.Context, url string, prepare func(*amqp.Channel) error) (_ *link, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	l := &link{}
	keepOpen := func() bool { return false }
	defer func() {
		keepOpen()
		if err != nil && l.socket != nil {
			l.sever()
		}
	}()
	l.conn, err = amqp.DialConfig(url, amqp.Config{
		Heartbeat: heartbeat,
		Dial: func(network, address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			l.socket = &corkedConn{Conn: socket}
			keepOpen = context.AfterFunc(ctx, l.sever)
			return l.socket, nil
		},
	})
	if err != nil {
		return nil, err
	}
	if l.channel, err = l.conn.Channel(); err != nil {
		return nil, err
	}
	l.closed = l.channel.NotifyClose(make(chan *amqp.Error, 1))
	if err := b.declare(l.channel); err != nil {
		return nil, err
	}
	return l, prepare(l.channel)
}

func (b *Broker) declare(channel *amqp.Channel) error {
	for _, exchange := range []string{b.config.Exchange, b.bundleExchange()} {
		if err := channel.ExchangeDeclare(exchange, amqp.ExchangeTopic, true, false, false, false, nil); err != nil {
			return fmt.Errorf("declare exchange %s: %w", exchange, err)
		}
	}
	for _, queue := range b.config.Queues {
		// From 4.0 a message is dropped after 20 deliveries, lost connections
		// included. A limit out of reach means the same on every version; -1 does not.
		arguments := amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum, "x-delivery-limit": int32(math.MaxInt32)}
		if _, err := channel.QueueDeclare(queue.Name, true, false, false, false, arguments); err != nil {
			return fmt.Errorf("declare queue %s: %w", queue.Name, err)
		}
		for _, key := range queue.Types {
			if err := channel.QueueBind(queue.Name, key, b.bundleExchange(), false, nil); err != nil {
				return fmt.Errorf("bind queue %s to %s: %w", queue.Name, key, err)
			}
		}
	}
	return nil
}

// sever closes the socket, which alone frees a call that the broker is blocking.
func (l *link) sever() {
	l.severed.Store(true)
	_ = l.socket.Close()
}

func (l *link) close() {
	timer := time.AfterFunc(closeTimeout, l.sever)
	defer timer.Stop()
	_ = l.conn.Close() // a link that fails to close is severed all the same
	l.sever()
}

// closeCause is why the channel closed, if it has.
func (l *link) closeCause() error {
	select {
	case cause := <-l.closed:
		if cause != nil {
			return cause
		}
		return amqp.ErrClosed
	default:
		return nil
	}
}
