-- +goose Up

-- LOCK TABLE is the one lock that a SERIALIZABLE transaction can take before its
-- snapshot is fixed, and this is what it locks. It is a view because ANALYZE,
-- VACUUM and pg_dump lock tables only. Dropping the table also waits for the buyers.
DROP TABLE catalogue_gate;
CREATE VIEW catalogue_gate AS SELECT;

-- An instance of format 1 may still be running. It would misread the catalogue
-- and write entries without events, so both fail, with a state that it answers 503 to.
-- IMMUTABLE makes the statement fail when it is planned, even if it meets no row.
-- +goose StatementBegin
CREATE FUNCTION refuse_released_instance() RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'this instance of purchased is older than its database: replace it' USING ERRCODE = 'cannot_connect_now';
END $$;
-- +goose StatementEnd

-- The catalogue holds terms only, so that buyers read no row that buyers write.
ALTER TABLE items RENAME TO catalogue;

-- Buyers of a limited item take its row by an upsert, and count their sales in it.
CREATE TABLE stock (
    item_id text COLLATE "C" PRIMARY KEY,
    total   bigint, -- a copy of catalogue.stock, for the constraint
    sold    numeric NOT NULL DEFAULT 0, -- net of refunds; see also unfolded_sales
    CONSTRAINT stock_never_exceeded CHECK (sold <= total)
) WITH (fillfactor = 50);
INSERT INTO stock SELECT item_id, stock, sold FROM catalogue WHERE stock IS NOT NULL OR sold <> 0;

ALTER TABLE catalogue
    DROP COLUMN sold,
    -- NULL if the item has a cost, or cannot be bought. Its currency stays, as that never changes.
    ALTER COLUMN price DROP NOT NULL,
    ADD COLUMN cost         jsonb,
    ADD COLUMN contents     jsonb, -- NULL is one of itself
    ADD COLUMN limit_resets jsonb,
    ADD COLUMN metadata     text,
    ADD COLUMN receipt      boolean NOT NULL DEFAULT true,
    ADD COLUMN version      bigint NOT NULL DEFAULT 1,
    ADD CONSTRAINT price_or_cost CHECK (price IS NULL OR cost IS NULL),
    ADD CONSTRAINT active_items_have_a_cost CHECK (NOT active OR price IS NOT NULL OR cost IS NOT NULL);

CREATE VIEW items AS
SELECT item_id, name, price, currency, stock, version AS sold, per_user_limit, sale_starts_at, sale_ends_at, active
FROM catalogue WHERE refuse_released_instance() = '' WITH CHECK OPTION;

-- While it is empty, any name is a currency.
CREATE TABLE currencies (
    currency text COLLATE "C" PRIMARY KEY,
    spends   text[] COLLATE "C" -- the balances that pay a cost in this currency, in order
);

-- One row. Editors lock it to take turns, and buyers read it to check their cached terms.
CREATE TABLE catalogue_revision (
    single        boolean PRIMARY KEY DEFAULT true CONSTRAINT one_revision CHECK (single),
    -- Random, since a counter would repeat itself after a restore.
    revision      uuid NOT NULL DEFAULT gen_random_uuid(),
    -- Above every deleted item's, so that an id and a version never name two sets of terms.
    first_version bigint NOT NULL DEFAULT 1
);
INSERT INTO catalogue_revision DEFAULT VALUES;

-- +goose StatementBegin
CREATE FUNCTION revise_catalogue() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE catalogue_revision SET revision = DEFAULT;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER revise AFTER INSERT OR UPDATE OR DELETE ON catalogue FOR EACH STATEMENT EXECUTE FUNCTION revise_catalogue();
CREATE TRIGGER revise AFTER INSERT OR UPDATE OR DELETE ON currencies FOR EACH STATEMENT EXECUTE FUNCTION revise_catalogue();

-- A limit that resets counts the units bought since counted_since: bought less bought_before.
ALTER TABLE inventory ADD COLUMN counted_since timestamptz, ADD COLUMN bought_before bigint;

-- An operation is one or more rows with consecutive ids, and its id is that of the
-- first. Each row has up to two lines: one of money and one of goods.
ALTER TYPE entry_kind ADD VALUE 'operation';
ALTER TABLE ledger
    ADD COLUMN held         bigint,   -- of the item, after this entry; NULL in format 1
    ADD COLUMN more_entries smallint, -- in a first row: how many follow, if any
    ADD COLUMN operation_id uuid,     -- in the rows that follow
    ADD COLUMN sales        jsonb,    -- in a first row: what was bought or returned, unless the row itself says so
    ADD COLUMN no_receipt   boolean NOT NULL DEFAULT false, -- a trade for which no mail is due
    ADD COLUMN actor        text NOT NULL DEFAULT ''; -- empty in format 1
ALTER TABLE ledger ALTER COLUMN actor SET DEFAULT refuse_released_instance();
DROP INDEX refunded_once;

-- The entries that each transaction wrote, until the feed has numbered them.
CREATE TABLE ledger_commits (
    -- Taken under the users' locks, so it orders the commits of each user.
    commit_id   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    first_entry uuid NOT NULL,
    last_entry  uuid NOT NULL
) WITH (vacuum_truncate = false);

ALTER TABLE outcomes ADD COLUMN fields jsonb; -- of a refusal

-- The entries since the migration before, found by the time in their ids. The
-- margin is far longer than any transaction of the service.
INSERT INTO used_items SELECT DISTINCT item_id FROM ledger
WHERE item_id <> '' AND entry_id > (
    SELECT rpad(lpad(to_hex((extract(epoch FROM began - interval '1 minute') * 1000)::bigint), 12, '0'), 32, '0')::uuid
    FROM used_items_scan)
ON CONFLICT DO NOTHING;
DROP TABLE used_items_scan;

-- The first declaration of a currency declares these too.
CREATE VIEW currencies_in_use AS
SELECT currency, true AS given FROM wallets WHERE balance IS NOT NULL
UNION ALL SELECT jsonb_object_keys(contents -> 'currencies') COLLATE "C", true FROM catalogue
UNION ALL SELECT jsonb_object_keys(reward -> 'currencies') COLLATE "C", true FROM campaigns WHERE state <> 'cancelled'
UNION ALL SELECT jsonb_object_keys(cost -> 'currencies') COLLATE "C", false FROM catalogue
UNION ALL SELECT currency, false FROM catalogue WHERE price IS NOT NULL;
