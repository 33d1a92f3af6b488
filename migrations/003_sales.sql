-- +goose Up

-- Counters by the UTC day of the purchase. Rows with an empty item_id hold the
-- sum over all items, so that totals cost the same for any size of catalogue.
-- Sums are numeric because they can pass 2^63.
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

-- The order of reports over all items. Partial, so that it can serve no other query.
CREATE INDEX sales_daily_by_day ON sales_daily (day, item_id, currency) WHERE item_id <> '';
