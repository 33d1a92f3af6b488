-- +goose Up

-- Mail arrives in mailbox itself, with one index and no counter, so a receipt is
-- cheap to write. All that is there is unread. A mail moves here when it is read
-- or deleted, or when its owner looks at a mailbox in which many have piled up.
--
-- "FROM mailbox" covers both tables, and so every mail that was ever delivered:
-- a deleted one stays as a row without text, and no repair takes it for lost.
CREATE TABLE mailbox_filed (
    read_at timestamptz,
    deleted boolean NOT NULL DEFAULT false,
    PRIMARY KEY (user_id, mail_id)
) INHERITS (mailbox);
CREATE INDEX mailbox_filed_kept ON mailbox_filed (user_id, mail_id) WHERE NOT deleted;
CREATE INDEX mailbox_filed_unread ON mailbox_filed (user_id, mail_id) WHERE NOT deleted AND read_at IS NULL;
CREATE INDEX mailbox_filed_campaigns ON mailbox_filed (user_id, mail_id) WHERE NOT deleted AND campaign_id IS NOT NULL;

-- How many of a user's filed mails are unread. Whoever changes them locks this row first.
CREATE TABLE mailbox_counts (
    user_id text COLLATE "C" PRIMARY KEY,
    unread  bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 80);

-- Apart from contacts, where a row means that the user has an address.
CREATE TABLE locales (
    user_id text COLLATE "C" PRIMARY KEY,
    locale  text NOT NULL
);
