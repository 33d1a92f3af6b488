package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"log"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	"github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const exchange = "peer.events"

// The queue schema, unlike the default one, does not make one forwarder wait
// for another's open transaction.
var outboxSchema = sql.PostgreSQLQueueSchema{}

var watermillLog = watermill.NopLogger{}

// startWatermill forwards through RabbitMQ to a mail queue and a sales queue. A
// forwarder waits for each confirm, so users are dealt out among several.
func (s *settings) startWatermill(ctx context.Context) (enqueuer, error) {
	effects, err := s.open(ctx, s.WorkerPool, "on")
	if err != nil {
		return nil, err
	}
	// The queues have purchased's names, so that the same step empties them between runs.
	for queue, effect := range map[string]func(sale) (string, []any){"purchased.mail": sale.mail, "purchased.sales": sale.count} {
		if err := s.consume(ctx, effects, queue, effect); err != nil {
			return nil, err
		}
	}
	topics := make([]string, s.Forwarders)
	for i := range topics {
		topics[i] = fmt.Sprint("outbox_", i)
		if err := s.forward(ctx, topics[i]); err != nil {
			return nil, err
		}
	}
	return func(_ context.Context, tx pgx.Tx, sold sale) error {
		payload, err := json.Marshal(&sold)
		if err != nil {
			return err
		}
		table, err := sql.NewPublisher(sql.TxFromPgx(tx), sql.PublisherConfig{SchemaAdapter: outboxSchema}, watermillLog)
		if err != nil {
			return err
		}
		topic := topics[crc32.ChecksumIEEE([]byte(sold.Receipt.User))%uint32(len(topics))]
		return forwarder.NewPublisher(table, forwarder.PublisherConfig{ForwarderTopic: topic}).
			Publish(exchange, message.NewMessage(sold.Receipt.ID.String(), payload))
	}, nil
}

func (s *settings) brokerConfig(queue string) amqp.Config {
	config := amqp.NewDurablePubSubConfig(s.AMQPURL, amqp.GenerateQueueNameConstant(queue))
	config.Queue.Arguments = map[string]any{"x-queue-type": "quorum"}
	config.Publish.ConfirmDelivery, config.Publish.ChannelPoolSize = true, 1
	config.Consume.Qos.PrefetchCount = 100
	return config
}

func (s *settings) forward(ctx context.Context, topic string) error {
	pool, err := s.open(ctx, 1, "off") // a lost deletion only repeats a message
	if err != nil {
		return err
	}
	table, err := sql.NewSubscriber(sql.BeginnerFromPgx(pool), sql.SubscriberConfig{
		SchemaAdapter: outboxSchema, OffsetsAdapter: sql.PostgreSQLQueueOffsetsAdapter{DeleteOnAck: true},
		PollInterval: s.PollInterval, InitializeSchema: true,
	}, watermillLog)
	if err != nil {
		return err
	}
	broker, err := amqp.NewPublisher(s.brokerConfig(""), watermillLog)
	if err != nil {
		return err
	}
	relay, err := forwarder.NewForwarder(table, broker, watermillLog, forwarder.Config{ForwarderTopic: topic})
	if err != nil {
		return err
	}
	go func() { log.Fatalln("the forwarder ended:", relay.Run(ctx)) }()
	<-relay.Running()
	return nil
}

func (s *settings) consume(ctx context.Context, pool *pgxpool.Pool, queue string, effect func(sale) (string, []any)) error {
	subscriber, err := amqp.NewSubscriber(s.brokerConfig(queue), watermillLog)
	if err != nil {
		return err
	}
	for range s.Consumers {
		messages, err := subscriber.Subscribe(ctx, exchange)
		if err != nil {
			return err
		}
		go func() {
			for delivery := range messages {
				var sold sale
				err := json.Unmarshal(delivery.Payload, &sold)
				if err == nil {
					statement, arguments := effect(sold)
					_, err = pool.Exec(ctx, statement, arguments...)
				}
				if err != nil {
					log.Fatalln("an effect failed:", err)
				}
				delivery.Ack()
			}
		}()
	}
	return nil
}
