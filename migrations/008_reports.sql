-- +goose Up

-- Sums of the ledger by quarter of an hour, which every time zone's days begin on.
-- They follow the feed, so they cover all history and need no broker.

CREATE TABLE money_flows (
    at       timestamptz NOT NULL,
    currency text COLLATE "C" NOT NULL,
    issued   numeric NOT NULL,
    spent    numeric NOT NULL,
    PRIMARY KEY (at, currency)
) WITH (fillfactor = 80);

-- As sales_daily, by the quarter of the purchase.
CREATE TABLE sales_quarters (
    at               timestamptz NOT NULL,
    purchases        bigint NOT NULL,
    refunds          bigint NOT NULL,
    utc_day          date NOT NULL,
    item_id          text COLLATE "C" NOT NULL,
    currency         text COLLATE "C" NOT NULL,
    units            numeric NOT NULL,
    revenue          numeric NOT NULL,
    refunded_units   numeric NOT NULL,
    refunded_revenue numeric NOT NULL,
    PRIMARY KEY (item_id, at, currency)
) WITH (fillfactor = 80);
CREATE INDEX sales_quarters_by_day ON sales_quarters (utc_day, item_id, currency) WHERE item_id <> '';

-- One row: the place in the feed up to which those two are summed.
CREATE TABLE report_progress (
    single   boolean PRIMARY KEY DEFAULT true CONSTRAINT one_progress CHECK (single),
    position bigint NOT NULL DEFAULT 0,
    entry    uuid
);
INSERT INTO report_progress DEFAULT VALUES;
