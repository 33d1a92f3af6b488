-- +goose Up

-- The order of all operations: each commit's entries, under a number without gaps.
CREATE TABLE feed (
    position    bigint PRIMARY KEY,
    first_entry uuid NOT NULL,
    last_entry  uuid NOT NULL
);
-- Position 0 is the entries of format 1, which recorded no commits, in the order of their ids.
INSERT INTO feed
SELECT 0, first.entry_id, last.entry_id
FROM (SELECT entry_id FROM ledger ORDER BY entry_id LIMIT 1) first, (SELECT entry_id FROM ledger ORDER BY entry_id DESC LIMIT 1) last;

-- How far along the feed each effect has been checked. Every operation up to there
-- has had the effect, or is in effect_gaps.
CREATE TABLE effect_progress (
    effect          text COLLATE "C" PRIMARY KEY,
    position        bigint NOT NULL DEFAULT 0,
    entry           uuid, -- the last that was checked, within that position
    pruned_position bigint NOT NULL DEFAULT 0, -- its dedup markers are deleted up to here; those of position 0 stay
    -- An effect that can be turned off is not owed for the time when it last was.
    seen_on_at      timestamptz NOT NULL DEFAULT now(),
    off             tstzrange NOT NULL DEFAULT 'empty'
) WITH (fillfactor = 20);

-- Operations that the check has passed, and that still lack the effect: they are
-- dead letters, wait behind one, or are being repaired.
CREATE TABLE effect_gaps (
    effect   text COLLATE "C" NOT NULL,
    entry_id uuid NOT NULL,
    skipped  boolean NOT NULL DEFAULT false,
    PRIMARY KEY (effect, entry_id)
);
CREATE INDEX effect_gaps_open ON effect_gaps (effect, entry_id) WHERE NOT skipped;

-- What stands in for deleted markers. An operation with an id up to the highest
-- "through" has had the effect, unless it is in effect_gaps.
CREATE TABLE effect_pruned (
    effect     text COLLATE "C" NOT NULL,
    through    uuid NOT NULL,
    applied_by timestamptz NOT NULL, -- the time of the last of those markers
    PRIMARY KEY (effect, through)
);
