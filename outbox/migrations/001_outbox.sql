-- +goose Up

CREATE TYPE outbox_status AS ENUM ('PENDING', 'IN_FLIGHT', 'FAILED', 'DEAD', 'PUBLISHED', 'SKIPPED');

-- Numbers events and parked messages alike, so one id names any dead letter.
-- It must not be cached: the order of an aggregate's events rests on it.
CREATE SEQUENCE outbox_seq;

-- Unfinished events only. A claim touches no indexed column, and the fill
-- factor leaves room for its row version, so a claim writes no index entry.
CREATE TABLE outbox_events (
    seq         bigint PRIMARY KEY DEFAULT nextval('outbox_seq'),
    occurred_at timestamptz NOT NULL DEFAULT now(),
    appended_at timestamptz NOT NULL DEFAULT now(),
    -- When a claim may look at the row. NULL if it is DEAD, or waits behind an
    -- earlier event of its aggregate: such rows cost a claim nothing.
    due_at      timestamptz DEFAULT statement_timestamp(),
    lease_id    bigint,
    lease_until timestamptz,
    dead_at     timestamptz,
    status      outbox_status NOT NULL DEFAULT 'PENDING',
    attempts    integer NOT NULL DEFAULT 0,
    event_id    text COLLATE "C" NOT NULL,
    aggregate   text COLLATE "C",
    type        text NOT NULL,
    traceparent text NOT NULL DEFAULT '',
    data        text NOT NULL,
    last_error  text
) WITH (fillfactor = 45, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000,
        autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);

-- Partial indexes: each can serve only its own query, whatever the statistics say.
CREATE INDEX outbox_events_due ON outbox_events (due_at, seq) WHERE due_at IS NOT NULL;
CREATE INDEX outbox_events_order ON outbox_events (aggregate, seq) WHERE aggregate IS NOT NULL;
CREATE INDEX outbox_events_aside ON outbox_events (aggregate, seq) WHERE due_at IS NULL AND dead_at IS NULL;
CREATE INDEX outbox_events_dead ON outbox_events (seq) WHERE dead_at IS NOT NULL;

-- What became of finished events, until retention removes it. Events share a row
-- if they were appended and finished together and their ids differ only in the
-- last two characters, so consecutive ids cost little to record and to prune.
CREATE TABLE outbox_finished (
    appended_at timestamptz NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT now(),
    status      outbox_status NOT NULL,
    attempts    integer NOT NULL,
    event_ids   text[] COLLATE "C" NOT NULL,
    type        text NOT NULL
);
CREATE INDEX outbox_finished_event ON outbox_finished (left(event_ids[1], -2));
CREATE INDEX outbox_finished_age ON outbox_finished (finished_at);

-- Dedup markers. Never pruned: a redelivery or a repair can come at any time.
CREATE TABLE outbox_handled (
    handled_at timestamptz NOT NULL DEFAULT now(),
    consumer   text COLLATE "C" NOT NULL,
    event_id   text COLLATE "C" NOT NULL,
    PRIMARY KEY (consumer, event_id)
);

-- Messages that a consumer could not handle.
CREATE TABLE outbox_parked (
    seq         bigint PRIMARY KEY DEFAULT nextval('outbox_seq'),
    parked_at   timestamptz NOT NULL DEFAULT now(),
    attempts    integer NOT NULL DEFAULT 1,
    redriven    boolean NOT NULL DEFAULT false,
    consumer    text COLLATE "C" NOT NULL,
    event_id    text COLLATE "C" NOT NULL, -- these three are empty if the body is no event
    aggregate   text NOT NULL,
    type        text NOT NULL,
    traceparent text NOT NULL,
    body        bytea NOT NULL,
    last_error  text NOT NULL
);
CREATE UNIQUE INDEX outbox_parked_once ON outbox_parked (consumer, sha256(body));
CREATE INDEX outbox_parked_redriven ON outbox_parked (consumer, seq) WHERE redriven;
CREATE INDEX outbox_parked_event ON outbox_parked (event_id);

-- Every redrive and skip. A skip keeps what it discarded.
CREATE TABLE outbox_actions (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    acted_at   timestamptz NOT NULL DEFAULT now(),
    action     text NOT NULL CONSTRAINT outbox_action_known CHECK (action IN ('redrive', 'skip')),
    letter_id  bigint NOT NULL,
    consumer   text NOT NULL, -- empty for the dispatcher
    event_id   text NOT NULL,
    last_error text NOT NULL,
    reason     text NOT NULL,
    discarded  bytea
);
CREATE INDEX outbox_actions_skipped ON outbox_actions (event_id) WHERE action = 'skip';
