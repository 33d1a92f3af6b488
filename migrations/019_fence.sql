-- +goose Up

-- An instance of format 1 would take the first row of a cart for the whole
-- purchase, and a partial refund for a full one. The ledger keeps its name, so it
-- cannot be fenced by a view. But each of that instance's reads casts kind to text.
--
-- Its sessions are those that force generic plans and announce no version.
-- Everybody else, psql included, gets the usual text.
-- +goose StatementBegin
CREATE FUNCTION entry_kind_text(kind entry_kind) RETURNS text STABLE STRICT PARALLEL SAFE LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('plan_cache_mode') = 'force_generic_plan'
       AND concat(current_setting('purchased.format', true), current_setting('outbox.version', true)) = '' THEN
        PERFORM refuse_released_instance();
    END IF;
    RETURN format('%s', kind);
END $$;
-- +goose StatementEnd
CREATE CAST (entry_kind AS text) WITH FUNCTION entry_kind_text(entry_kind) AS ASSIGNMENT;

-- Its skip or redrive would wake the wrong events, and name nobody.
ALTER TABLE outbox_actions ALTER COLUMN actor SET DEFAULT refuse_released_instance();
