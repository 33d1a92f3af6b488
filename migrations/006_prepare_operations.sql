-- +goose NO TRANSACTION
-- +goose Up

-- What the next migration needs from the whole ledger. It is read here, while sales go on.

-- A purchase can have several refunds, so refunded_once makes way for this.
DROP INDEX CONCURRENTLY IF EXISTS ledger_refunds;
CREATE INDEX CONCURRENTLY ledger_refunds ON ledger (refund_of) WHERE refund_of IS NOT NULL;

-- Whose request a refusal was, for support. It is NULL in every other outcome.
ALTER TABLE outcomes ADD IF NOT EXISTS refused_user text COLLATE "C";
DROP INDEX CONCURRENTLY IF EXISTS refusals_by_user;
CREATE INDEX CONCURRENTLY refusals_by_user ON outcomes (refused_user, refused_at) WHERE refused_user IS NOT NULL;

-- Items that somebody bought or held, which cannot be deleted. See also unfolded_sales.
CREATE TABLE IF NOT EXISTS used_items (item_id text COLLATE "C" PRIMARY KEY);
-- The next migration adds those of later entries, and drops this note of the time.
CREATE TABLE IF NOT EXISTS used_items_scan AS SELECT now() AS began;
INSERT INTO used_items SELECT DISTINCT item_id FROM ledger WHERE item_id <> '' ON CONFLICT DO NOTHING;
