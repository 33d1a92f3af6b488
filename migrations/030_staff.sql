-- +goose Up

-- Tokens and session secrets are random, so a plain SHA-256 is all that is kept of one.
CREATE TABLE staff (
    name       text COLLATE "C" PRIMARY KEY,
    role       text NOT NULL CONSTRAINT known_role CHECK (role IN ('viewer', 'support', 'admin')),
    token_hash bytea NOT NULL UNIQUE
);

CREATE TABLE staff_sessions (
    secret_hash bytea PRIMARY KEY,
    name        text COLLATE "C" REFERENCES staff ON DELETE CASCADE,
    -- An operator token has no row above. This is its hash, keyed with the
    -- session's secret, so that a copy of the table does not help to guess it.
    token_proof bytea,
    expires_at  timestamptz NOT NULL,
    CONSTRAINT one_owner CHECK ((name IS NULL) <> (token_proof IS NULL))
);

-- Each row commits with the change that it describes.
CREATE TABLE staff_actions (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at       timestamptz NOT NULL DEFAULT now(),
    actor    text COLLATE "C" NOT NULL,
    action   text COLLATE "C" NOT NULL,
    subject  text COLLATE "C" NOT NULL,
    details  json NOT NULL,
    form_key text COLLATE "C" -- of the console's form, which may be sent twice
);
CREATE INDEX staff_actions_by_actor ON staff_actions (actor, id);
CREATE INDEX staff_actions_by_subject ON staff_actions (subject, id);
CREATE UNIQUE INDEX one_action_per_form ON staff_actions (form_key) WHERE form_key IS NOT NULL;
