-- +goose Up

LOCK TABLE outbox_events, outbox_handled, email_queue;

-- An instance of format 1 may still be running. Its consumers would misread new
-- events, and its dispatcher would give up on them, so both fail and wait.
ALTER TABLE outbox_handled ALTER COLUMN fence SET DEFAULT refuse_released_instance()::boolean;

-- +goose StatementBegin
CREATE FUNCTION refuse_released_dispatcher() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM refuse_released_instance();
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER refuse_released_dispatcher BEFORE UPDATE OF lease_id ON outbox_events FOR EACH STATEMENT
    WHEN (coalesce(current_setting('outbox.version', true), '') = '') EXECUTE FUNCTION refuse_released_dispatcher();

-- The outbox now keeps the receipts that are still to be sent. One that is being
-- sent stays hidden until its lease ends.
INSERT INTO outbox_jobs (consumer, occurred_at, accepted_at, due_at, lease_id, attempts, event_id, aggregate, type, traceparent, data, last_error)
SELECT 'email', occurred_at, queued_at, due_at, CASE WHEN lease_id IS NOT NULL THEN 0 END, attempts, event_id, user_id, type, traceparent, data, last_error
FROM email_queue;
DROP TABLE email_queue;
