// Package txretry runs a function in a SERIALIZABLE PostgreSQL transaction
// and runs it again, in a new transaction, when it loses a conflict.
//
// # The closure must be pure
//
// Whatever the closure does besides talking to its [Tx] happens once per
// attempt, including attempts that roll back. So return results instead of
// assigning to captured variables, and write a row to an outbox instead of
// sending mail or counting a sale. There is no after-commit hook, because a
// crash between COMMIT and the hook would lose the effect.
//
// The retrycheck analyzer reports impure closures, and package txretrytest
// forces retries so that they show in ordinary tests.
//
// # Results
//
// [Run] ends in one of these ways:
//
//   - nil: one attempt committed, and its value is returned.
//   - [ErrRetriesExhausted]: every attempt lost a conflict. Nothing committed.
//   - [ErrCommitUnknown]: COMMIT was sent and no answer came. It may have
//     committed, so Run does not try again. Resolve it with an idempotency key.
//   - any other error, from the closure, the database or the context: nothing
//     committed. [Transient] tells an outage from a fault in the work itself.
//
// A panic in the closure rolls back and carries on unwinding.
//
// # Round trips
//
// BEGIN travels with the first statement. [Tx.Queue] buffers a statement until
// the next read, [Tx.Flush] or COMMIT. A closure that queues its reads, flushes,
// decides and queues its writes takes two round trips in all, once
// the connection has prepared its statements.
//
// # Tracing
//
// On a pool with a pgx tracer, Exec, Query and QueryRow are sent alone, so that
// the tracer times each one. What is queued stays one batch, and a tracer that
// does not know batches sees that as one query.
package txretry
