-- +goose Up

-- An instance of format 1 knows nothing of shares, start times or deleted mail.
-- All that it does with a campaign or reads of a mailbox goes through these two
-- views, which it now finds fenced.
ALTER TABLE campaigns RENAME TO campaign_terms;
CREATE VIEW campaigns AS
SELECT campaign_id, subject, body, reward, delivery, expires_at, publish_events, state, recipients, created_at
FROM campaign_terms WHERE refuse_released_instance() = '' WITH CHECK OPTION;
CREATE OR REPLACE VIEW campaign_progress AS
SELECT campaign_id, subject, body, reward, delivery, expires_at, publish_events, state, recipients, 0::bigint AS delivered, 0::bigint AS failed, created_at
FROM campaigns;

-- A share is one recipient's own amounts: a number for each of the campaign's
-- reward_columns, with spaces between. Currencies come first, then items, each in
-- the order of their names' bytes. As text, shares travel in an array beside
-- the users. They are NULL where everybody gets the same.
ALTER TABLE campaign_terms
    ADD reward_columns jsonb NOT NULL DEFAULT '{}',
    ADD share_totals   numeric[], -- of the whole list, in the order of a share
    ADD actor          text NOT NULL DEFAULT 'operator', -- who started it, and so the actor of its payments
    ADD starts_at      timestamptz,
    ADD all_players    boolean NOT NULL DEFAULT false;
ALTER TABLE campaign_uploads ADD shares text[] COLLATE "C";
ALTER TABLE campaign_uploads ALTER shares SET STORAGE EXTERNAL;
ALTER TABLE campaign_chunks ADD shares text[] COLLATE "C";
ALTER TABLE campaign_chunks ALTER shares SET STORAGE EXTERNAL;
ALTER TABLE campaign_deliveries ADD share text COLLATE "C";

-- Each claim adds a row, and upkeep folds a campaign's rows into one. Counting
-- in place would make all claimants conflict.
CREATE TABLE campaign_claim_counts (
    campaign_id text COLLATE "C" NOT NULL,
    claims      bigint, -- NULL stands for the claims before this table, until upkeep has counted them
    count_id    bigint GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (campaign_id, count_id)
) WITH (vacuum_truncate = false);
INSERT INTO campaign_claim_counts (campaign_id) SELECT campaign_id FROM campaign_terms WHERE delivery = 'claim';

-- The answer to a key whose request is not one operation: claiming all mail.
ALTER TABLE outcomes ADD answer text;

-- The first declaration of a currency declares these too.
CREATE OR REPLACE VIEW currencies_in_use AS
SELECT currency, true AS given FROM wallets WHERE balance IS NOT NULL
UNION ALL SELECT jsonb_object_keys(contents -> 'currencies') COLLATE "C", true FROM catalogue
UNION ALL SELECT jsonb_object_keys(reward -> 'currencies') COLLATE "C", true FROM campaign_terms WHERE state <> 'cancelled'
UNION ALL SELECT jsonb_object_keys(reward_columns -> 'currencies') COLLATE "C", true FROM campaign_terms WHERE state <> 'cancelled'
UNION ALL SELECT jsonb_object_keys(cost -> 'currencies') COLLATE "C", false FROM catalogue
UNION ALL SELECT currency, false FROM catalogue WHERE price IS NOT NULL;
