// Package outbox publishes events if and only if a PostgreSQL transaction
// commits, and applies each one's effect once.
//
// # Set-up
//
// [Migrate] installs the tables beside the application's own. Package rabbitmq
// provides the [Publisher] and the [Source]; its example shows the whole path.
//
// # Producing
//
// [Append] (or [AppendTx], for a plain pgx transaction) writes an [Event] with
// the business rows. A [Dispatcher] claims due events under a lease, publishes
// them outside any transaction, and settles them. Run as many as you like: if
// one dies, another takes its events when the lease ends.
//
// Within an aggregate, an event is not published before the broker has
// confirmed the one before it, unless both are in one message. There is no order
// across aggregates. With a [SplitPublisher], such as package rabbitmq's, the
// application's own queues never wait for other programs' queues.
//
// # Failures
//
//	PENDING ──claim──▶ IN_FLIGHT ──confirmed──▶ PUBLISHED
//	   ▲                 │    │
//	   ├──broker away────┘    └──rejected──▶ FAILED ──backoff, then claimed again
//	   │                                       │ at the attempt limit
//	   └──────────────Redrive──────────────  DEAD ──Skip──▶ SKIPPED
//
// An outage spends no attempts. An IN_FLIGHT, FAILED or DEAD event holds back
// its own aggregate and no other. An event that no queue is bound to is rejected.
//
// # Consuming
//
// Delivery is at least once. A [Consumer] commits a dedup marker with the
// effect that its [Handler] writes, and acknowledges afterwards, so the effect
// happens once. A message that it cannot handle is parked, and the rest go on.
//
// An effect outside the database, such as a mail, cannot commit with a marker.
// A [Sender] stores the event, and calls a function for it afterwards.
//
// # Operating
//
// [ReadBacklog], [Locate] and [Follow] show where events stand. [DeadLetters] lists DEAD
// events and parked messages together, for [Redrive] and [Skip]. Call [Prune]
// now and then to bound the record of finished events.
package outbox
