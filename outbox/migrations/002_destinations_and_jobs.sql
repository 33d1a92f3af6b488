-- +goose Up

-- An event goes to the application's own queues first, and then to subscribers.
-- It is "queued" in between, and no longer holds up its aggregate's way to the queues.
ALTER TABLE outbox_events ADD COLUMN queued boolean NOT NULL DEFAULT false;
DROP INDEX outbox_events_due;
CREATE INDEX outbox_events_due ON outbox_events (queued, due_at, seq) WHERE due_at IS NOT NULL;
CREATE INDEX outbox_events_refused ON outbox_events (seq) WHERE queued AND attempts = 0 AND last_error IS NOT NULL;

-- A table without a key cannot be deleted from while a publication includes it.
ALTER TABLE outbox_finished REPLICA IDENTITY FULL;

-- Always NULL, so it takes no room. This version names it in every insert, and the
-- first does not: an application can stop its old consumers with a default that fails.
ALTER TABLE outbox_handled ADD COLUMN fence boolean;

ALTER TABLE outbox_actions
    ADD COLUMN actor text NOT NULL DEFAULT '',
    ADD COLUMN queued boolean NOT NULL DEFAULT false; -- if so, only subscribers missed the event

-- Effects outside the database that are still to be made. A row goes when its
-- effect is made or given up; the dedup marker is what remembers it.
CREATE TABLE outbox_jobs (
    occurred_at timestamptz NOT NULL,
    accepted_at timestamptz NOT NULL DEFAULT now(),
    due_at      timestamptz NOT NULL DEFAULT now(), -- while leased, the end of the lease
    lease_id    bigint,
    attempts    integer NOT NULL DEFAULT 0,
    consumer    text COLLATE "C" NOT NULL,
    event_id    text COLLATE "C" NOT NULL,
    aggregate   text COLLATE "C" NOT NULL,
    type        text NOT NULL,
    traceparent text NOT NULL,
    data        text NOT NULL,
    last_error  text NOT NULL DEFAULT '',
    PRIMARY KEY (consumer, event_id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);
CREATE INDEX outbox_jobs_due ON outbox_jobs (consumer, due_at);
CREATE INDEX outbox_jobs_untried ON outbox_jobs (consumer, accepted_at) WHERE attempts = 0;
