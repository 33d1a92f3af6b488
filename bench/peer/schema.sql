-- The tables that a shop needs, with the keys and indexes that purchased gives them.

CREATE TABLE items (
    item_id        text COLLATE "C" PRIMARY KEY,
    name           text NOT NULL,
    price          bigint NOT NULL,
    currency       text COLLATE "C" NOT NULL,
    contents       jsonb, -- NULL is one of itself
    stock          bigint,
    sold           numeric NOT NULL DEFAULT 0,
    sale_starts_at timestamptz,
    sale_ends_at   timestamptz,
    active         boolean NOT NULL,
    CONSTRAINT stock_never_exceeded CHECK (sold <= stock)
) WITH (fillfactor = 70);

CREATE TABLE wallets (
    user_id  text COLLATE "C" NOT NULL,
    currency text COLLATE "C" NOT NULL,
    balance  bigint CONSTRAINT balance_in_range CHECK (balance BETWEEN 0 AND 9007199254740991),
    last_seq bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (user_id, currency)
) WITH (fillfactor = 80);

CREATE TABLE inventory (
    user_id  text COLLATE "C" NOT NULL,
    item_id  text COLLATE "C" NOT NULL,
    quantity bigint NOT NULL DEFAULT 0 CHECK (quantity BETWEEN 0 AND 9007199254740991),
    bought   bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (user_id, item_id)
) WITH (fillfactor = 80);

CREATE TYPE entry_kind AS ENUM ('purchase');
CREATE TABLE ledger (
    entry_id     uuid PRIMARY KEY,
    seq          bigint NOT NULL,
    created_at   timestamptz NOT NULL,
    amount       bigint NOT NULL,
    balance      bigint NOT NULL,
    quantity     bigint NOT NULL,
    kind         entry_kind NOT NULL,
    user_id      text COLLATE "C" NOT NULL,
    currency     text COLLATE "C" NOT NULL,
    item_id      text COLLATE "C" NOT NULL,
    operation_id uuid, -- in a bundle's further rows
    bundle_id    text COLLATE "C",
    bundles      bigint
);
CREATE INDEX ledger_by_user ON ledger (user_id, kind, (seq / 16));

CREATE TABLE outcomes (
    key_hash    uuid CONSTRAINT one_outcome_per_key PRIMARY KEY,
    fingerprint bigint NOT NULL,
    entry_id    uuid,
    refused_at  timestamptz,
    code        text NOT NULL,
    detail      text NOT NULL
);

CREATE TABLE mailbox (
    mail_id     uuid NOT NULL,
    created_at  timestamptz NOT NULL,
    purchase_id uuid,
    user_id     text COLLATE "C" NOT NULL,
    subject     text,
    body        text,
    PRIMARY KEY (user_id, mail_id)
);

CREATE TABLE sales_daily (
    day              date NOT NULL,
    purchases        bigint NOT NULL,
    refunds          bigint NOT NULL,
    item_id          text COLLATE "C" NOT NULL,
    currency         text COLLATE "C" NOT NULL,
    units            numeric NOT NULL,
    revenue          numeric NOT NULL,
    refunded_units   numeric NOT NULL,
    refunded_revenue numeric NOT NULL,
    PRIMARY KEY (item_id, day, currency)
) WITH (fillfactor = 50);
CREATE INDEX sales_daily_by_day ON sales_daily (day, item_id, currency) WHERE item_id <> '';

CREATE TABLE outbox_handled (
    handled_at timestamptz NOT NULL DEFAULT now(),
    consumer   text COLLATE "C" NOT NULL,
    event_id   text COLLATE "C" NOT NULL,
    PRIMARY KEY (consumer, event_id)
);
