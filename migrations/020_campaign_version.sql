-- +goose Up

-- A start can name the version of the draft that was previewed. A trigger keeps
-- it, so that a change through an instance of the last release counts too:
-- every upload ends by updating the campaign's row.
ALTER TABLE campaigns ADD version bigint NOT NULL DEFAULT 1;

-- +goose StatementBegin
CREATE FUNCTION next_draft_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.version := OLD.version + 1;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER draft_version BEFORE UPDATE ON campaigns
    FOR EACH ROW WHEN (OLD.state = 'draft' AND NEW.state = 'draft') EXECUTE FUNCTION next_draft_version();

-- The line of the file on which each of users stands.
ALTER TABLE campaign_uploads ADD lines integer[];
ALTER TABLE campaign_uploads ALTER lines SET STORAGE EXTERNAL;
