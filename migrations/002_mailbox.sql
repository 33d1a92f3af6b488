-- +goose Up

CREATE TABLE mailbox (
    -- A version 7 id, so it orders the mailbox. A receipt's is its event's id.
    mail_id     uuid NOT NULL,
    created_at  timestamptz NOT NULL,
    purchase_id uuid,
    user_id     text COLLATE "C" NOT NULL,
    subject     text NOT NULL,
    body        text NOT NULL,
    PRIMARY KEY (user_id, mail_id)
);
