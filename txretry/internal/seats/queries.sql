-- name: CountSeats :one
SELECT count(*)::int FROM seat;

-- name: AddSeats :copyfrom
INSERT INTO seat (number) VALUES ($1);

-- name: Reserve :batchexec
UPDATE seat SET holder = $2 WHERE number = $1;

-- name: Holder :batchone
SELECT holder FROM seat WHERE number = $1;

-- name: SeatsOf :batchmany
SELECT number FROM seat WHERE holder = $1 ORDER BY number;
