-- +goose Up

-- The outbox now keeps the receipts that are still to be sent. One that is being
-- sent stays hidden until its lease ends.
LOCK TABLE email_queue;
INSERT INTO outbox_jobs (consumer, occurred_at, accepted_at, due_at, lease_id, attempts, event_id, aggregate, type, traceparent, data, last_error)
SELECT 'email', occurred_at, queued_at, due_at, CASE WHEN lease_id IS NOT NULL THEN 0 END, attempts, event_id, user_id, type, traceparent, data, last_error
FROM email_queue;
DROP TABLE email_queue;
