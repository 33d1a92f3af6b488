-- +goose Up

-- A pack is one row for many events of a transaction, with an array for each of
-- their columns. Its event_id and last_id bound their ids, and it has no aggregate.
-- An event that needs a state of its own is given a row again, under its number from seqs.
ALTER TABLE outbox_events
    ADD COLUMN last_id      text COLLATE "C",
    ADD COLUMN seqs         bigint[],
    ADD COLUMN event_ids    text[] COLLATE "C",
    ADD COLUMN types        text[],
    ADD COLUMN aggregates   text[] COLLATE "C",
    ADD COLUMN times        timestamptz[],
    ADD COLUMN datas        text[],
    ADD COLUMN traceparents text[];
CREATE INDEX outbox_events_packs ON outbox_events (seq) WHERE seqs IS NOT NULL;

-- lz4 is several times faster than the default method, but a server can be built without it.
-- +goose StatementBegin
DO $$
BEGIN
    ALTER TABLE outbox_events
        ALTER event_ids SET COMPRESSION lz4, ALTER types SET COMPRESSION lz4, ALTER aggregates SET COMPRESSION lz4,
        ALTER datas SET COMPRESSION lz4, ALTER traceparents SET COMPRESSION lz4,
        ALTER seqs SET COMPRESSION lz4, ALTER times SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
END $$;
-- +goose StatementEnd
