-- +goose Up

-- The problems that only one instance can see, such as its link to the broker,
-- posted for the others to include in their status.
CREATE TABLE instance_problems (
    instance  text PRIMARY KEY,
    codes     text[] NOT NULL,
    details   text[] NOT NULL,
    posted_at timestamptz NOT NULL DEFAULT now()
);
