#!/bin/sh
# Checks what can be checked without a container engine: that the compose file
# is valid, and that the Dockerfile's build command makes a working binary.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

docker-compose --env-file /dev/null --profile observability config --quiet

build=$(sed -n 's/^RUN \(.*go build .*\)/\1/p' Dockerfile)
OUT=$scratch VERSION=check sh -c "${build:?the Dockerfile has no go build line}"
"$scratch/purchased" serve --help >/dev/null
"$scratch/purchased" health --help >/dev/null
echo "docker-compose.yml is valid, and the Dockerfile's build command works"
