-- +goose Up

-- Ids are opaque, so they compare as bytes: COLLATE "C".
-- 9007199254740991 is 2^53-1, the largest whole number that every JSON reader keeps exact.
-- There are no foreign keys: each would lock a shared row for every purchase. The audit checks instead.

CREATE TABLE items (
    item_id        text COLLATE "C" PRIMARY KEY,
    name           text NOT NULL,
    price          bigint NOT NULL CONSTRAINT price_in_range CHECK (price BETWEEN 0 AND 9007199254740991),
    currency       text COLLATE "C" NOT NULL,
    stock          bigint, -- the total ever offered; NULL is unlimited
    sold           numeric NOT NULL DEFAULT 0, -- net of refunds; see also unfolded_sales
    per_user_limit bigint,
    sale_starts_at timestamptz,
    sale_ends_at   timestamptz,
    active         boolean NOT NULL,
    CONSTRAINT stock_never_exceeded CHECK (sold <= stock)
) WITH (fillfactor = 70);

-- Sales of unlimited items, one row for each transaction, until they are folded
-- into items.sold. Counting them in place would make all buyers conflict.
CREATE TABLE unfolded_sales (
    item_ids text[] COLLATE "C" NOT NULL,
    units    bigint[] NOT NULL,
    -- Readers go by this index: between vacuums, the table is mostly dead rows.
    sale     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY
) WITH (vacuum_truncate = false);

-- Never holds a row. LOCK TABLE is the one lock that a SERIALIZABLE transaction
-- can take before its snapshot is fixed, and this is the table that it locks.
CREATE TABLE catalogue_gate ();

-- Every user has a row for gold, the default currency, even if they hold none.
-- Each change to a user's holdings locks that row first, which orders the user's
-- ledger and events.
CREATE TABLE wallets (
    user_id  text COLLATE "C" NOT NULL,
    currency text COLLATE "C" NOT NULL,
    -- NULL until money first moves: a refused request leaves no visible wallet.
    balance  bigint CONSTRAINT balance_in_range CHECK (balance BETWEEN 0 AND 9007199254740991),
    last_seq bigint NOT NULL DEFAULT 0, -- in the gold row: the highest ledger.seq given out
    PRIMARY KEY (user_id, currency)
) WITH (fillfactor = 80);

CREATE VIEW users AS SELECT user_id FROM wallets WHERE currency = 'gold';

CREATE TABLE inventory (
    user_id  text COLLATE "C" NOT NULL,
    item_id  text COLLATE "C" NOT NULL,
    quantity bigint NOT NULL DEFAULT 0,
    bought   bigint NOT NULL DEFAULT 0, -- net of refunds; what the per-user limit counts
    PRIMARY KEY (user_id, item_id),
    CONSTRAINT quantity_in_range CHECK (quantity >= 0 AND greatest(quantity, bought) <= 9007199254740991)
) WITH (fillfactor = 80);

CREATE TYPE entry_kind AS ENUM ('purchase', 'refund', 'credit', 'debit', 'consumption', 'reward');

-- Every movement of money or goods. A purchase is one row, so its payment and
-- its goods cannot exist apart.
CREATE TABLE ledger (
    entry_id    uuid PRIMARY KEY, -- version 7, from created_at; a purchase's id
    seq         bigint NOT NULL, -- numbers one user's entries, with gaps
    created_at  timestamptz NOT NULL,
    amount      bigint NOT NULL, -- signed; 0 if no money moved
    balance     bigint NOT NULL CONSTRAINT balance_never_negative CHECK (balance >= 0), -- after this entry
    quantity    bigint NOT NULL, -- signed; 0 if no goods moved
    kind        entry_kind NOT NULL,
    attempts    smallint NOT NULL, -- which attempt of its transaction committed
    user_id     text COLLATE "C" NOT NULL,
    currency    text COLLATE "C" NOT NULL, -- text columns are empty where they do not apply
    item_id     text COLLATE "C" NOT NULL,
    campaign_id text COLLATE "C" NOT NULL,
    reason      text NOT NULL,
    trace_id    text NOT NULL,
    refund_of   uuid
);
-- One index serves a user's purchases and, merged over the kinds, the whole history.
-- PostgreSQL stores a repeated key once, so keeping the order only by runs of 16
-- makes it several times smaller. That counts, as every purchase goes to a random page of it.
CREATE INDEX ledger_by_user ON ledger (user_id, kind, (seq / 16));
CREATE UNIQUE INDEX refunded_once ON ledger (refund_of) WHERE refund_of IS NOT NULL;

-- +goose StatementBegin
CREATE FUNCTION refuse_ledger_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the ledger is append-only: correct an entry with another entry';
END $$;
-- +goose StatementEnd
CREATE TRIGGER ledger_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_ledger_change();

-- What each idempotency key led to: a ledger entry, kept for ever, or a refusal.
CREATE TABLE outcomes (
    key_hash    uuid CONSTRAINT one_outcome_per_key PRIMARY KEY, -- SHA-256 of user and key, cut to 128 bits
    fingerprint bigint NOT NULL, -- of the request's meaning
    entry_id    uuid,
    refused_at  timestamptz,
    code        text NOT NULL,
    detail      text NOT NULL
);
CREATE INDEX outcomes_refused ON outcomes (refused_at) WHERE refused_at IS NOT NULL;
