-- +goose Up

-- A start can name the version of the draft that was previewed.
ALTER TABLE campaigns ADD version bigint NOT NULL DEFAULT 1;

-- The line of the file on which each of users stands.
ALTER TABLE campaign_uploads ADD lines integer[];
ALTER TABLE campaign_uploads ALTER lines SET STORAGE EXTERNAL;
