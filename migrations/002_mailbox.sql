-- +goose Up

-- A mail is a receipt, with its own text, or one of a campaign, whose text is
-- stored once in campaigns.
CREATE TABLE mailbox (
    -- A version 7 id, so it orders the mailbox. A receipt's is its event's id.
    mail_id     uuid NOT NULL,
    created_at  timestamptz NOT NULL,
    purchase_id uuid,
    user_id     text COLLATE "C" NOT NULL,
    campaign_id text COLLATE "C",
    subject     text,
    body        text,
    PRIMARY KEY (user_id, mail_id),
    CONSTRAINT mail_has_text CHECK (campaign_id IS NOT NULL OR subject IS NOT NULL AND body IS NOT NULL)
);
