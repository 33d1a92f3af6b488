#!/bin/sh
# Adds the secrets that docker-compose.yml needs to an env file (default .env).
# Those that the file already has are kept: the servers' volumes remember them.
set -eu
umask 077

file=${1:-.env}
touch "$file"
[ -z "$(tail -c 1 "$file")" ] || echo >>"$file"
for name in PURCHASED_SERVICE_TOKEN PURCHASED_OPERATOR_TOKEN POSTGRES_PASSWORD RABBITMQ_PASSWORD; do
	grep -q "^$name=." "$file" && continue
	secret=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
	echo "$name=$secret" >>"$file"
	echo "Generated $name in $file"
done
