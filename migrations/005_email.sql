-- +goose Up

CREATE TABLE contacts (
    user_id text COLLATE "C" PRIMARY KEY,
    email   text NOT NULL
);

-- Receipts still to be sent, each as its event. A row goes when it is sent or
-- parked; the dedup marker is what remembers it.
CREATE TABLE email_queue (
    occurred_at timestamptz NOT NULL,
    queued_at   timestamptz NOT NULL DEFAULT now(),
    due_at      timestamptz NOT NULL DEFAULT now(), -- while leased, the end of the lease
    lease_id    uuid,
    attempts    integer NOT NULL DEFAULT 0,
    event_id    text COLLATE "C" PRIMARY KEY,
    user_id     text COLLATE "C" NOT NULL,
    type        text NOT NULL,
    traceparent text NOT NULL,
    data        text NOT NULL,
    last_error  text NOT NULL DEFAULT ''
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);
CREATE INDEX email_queue_due ON email_queue (due_at);
CREATE INDEX email_queue_untried ON email_queue (queued_at) WHERE attempts = 0;
