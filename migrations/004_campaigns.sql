-- +goose Up

CREATE TABLE campaigns (
    campaign_id    text COLLATE "C" PRIMARY KEY,
    subject        text NOT NULL,
    body           text NOT NULL,
    reward         jsonb NOT NULL,
    delivery       text NOT NULL CONSTRAINT known_delivery CHECK (delivery IN ('grant', 'claim')),
    expires_at     timestamptz,
    publish_events boolean NOT NULL,
    -- What the operator last asked for. campaign_progress works out "done".
    state          text NOT NULL DEFAULT 'draft' CONSTRAINT known_state CHECK (state IN ('draft', 'running', 'paused', 'cancelled')),
    recipients     bigint NOT NULL DEFAULT 0,
    created_at     timestamptz NOT NULL DEFAULT now()
);

-- Ids of uploads that are still arriving. Parking them here frees an upload from
-- holding a connection or a transaction while it waits for its client.
CREATE UNLOGGED TABLE campaign_uploads (
    upload_id uuid NOT NULL,
    staged_at timestamptz NOT NULL DEFAULT now(),
    users     text[] COLLATE "C" NOT NULL
);
ALTER TABLE campaign_uploads ALTER users SET STORAGE EXTERNAL;
CREATE INDEX campaign_uploads_by_id ON campaign_uploads (upload_id);

-- The list, cut into runs of adjacent ids that are dealt to the lanes.
CREATE TABLE campaign_chunks (
    chunk       bigint GENERATED ALWAYS AS IDENTITY,
    lane        integer NOT NULL,
    -- 0 in the list as uploaded. Above that, a repeat of recipients who failed or were busy.
    round       integer NOT NULL,
    campaign_id text COLLATE "C" NOT NULL,
    users       text[] COLLATE "C" NOT NULL,
    PRIMARY KEY (campaign_id, lane, chunk)
);
ALTER TABLE campaign_chunks ALTER users SET STORAGE EXTERNAL;

-- A lane is a cursor and counters over its share of the chunks. One worker has it
-- at a time, so transactions that run side by side write no common row.
CREATE TABLE campaign_lanes (
    campaign_id text COLLATE "C" NOT NULL,
    lane        integer NOT NULL,
    chunk       bigint NOT NULL DEFAULT 0,  -- the cursor: the first chunk from this one on,
    passed      integer NOT NULL DEFAULT 0, -- less this many of its users
    stride      integer,                    -- most users in the next transaction; NULL is a whole chunk
    waiting     bigint NOT NULL DEFAULT 0 CONSTRAINT waiting_never_negative CHECK (waiting >= 0),
    delivered   bigint NOT NULL DEFAULT 0,
    failed      bigint NOT NULL DEFAULT 0,
    due_at      timestamptz,                -- doubles as the lease; NULL while there is nothing to do
    turn        bigint NOT NULL DEFAULT 0,  -- fences a worker whose lease ran out
    PRIMARY KEY (campaign_id, lane)
) WITH (fillfactor = 30);
CREATE INDEX campaign_lanes_due ON campaign_lanes (due_at) WHERE due_at IS NOT NULL;

-- The marker that makes a campaign reach a user once. Without a failure code,
-- the user has the mail and, if it is granted or claimed, the reward.
CREATE TABLE campaign_deliveries (
    campaign_id    text COLLATE "C" NOT NULL,
    user_id        text COLLATE "C" NOT NULL,
    claimed_at     timestamptz,
    failure_code   text,
    failure_detail text,
    CONSTRAINT one_delivery_per_recipient PRIMARY KEY (campaign_id, user_id)
);
CREATE INDEX campaign_deliveries_failed ON campaign_deliveries (campaign_id, user_id) WHERE failure_code IS NOT NULL;

CREATE VIEW campaign_progress AS
SELECT campaign_id, subject, body, reward, delivery, expires_at, publish_events,
       CASE WHEN state IN ('running', 'paused') AND waiting = 0 THEN 'done' ELSE state END AS state,
       recipients, delivered, failed, created_at
FROM campaigns, LATERAL (
    SELECT sum(waiting) AS waiting, coalesce(sum(delivered), 0)::bigint AS delivered, coalesce(sum(failed), 0)::bigint AS failed
    FROM campaign_lanes WHERE campaign_lanes.campaign_id = campaigns.campaign_id) AS lanes;
