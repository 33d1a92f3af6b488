# `make run` starts the shop and `make test` tests it. Both install PostgreSQL
# and RabbitMQ if they are missing.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags "-X main.version=$(VERSION)"
PLATFORMS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

# Runs a command with one pair of servers for all the tests under it.
WITH_SERVERS = go run ./internal/testenv/withservers

export PATH := $(shell scripts/install.sh --bin):$(PATH)

.PHONY: build servers run test lint dist up check-compose clean

build:
	$(GO_BUILD) -o bin/purchased .

servers:
	@scripts/install.sh

# Given both URLs, `purchased dev` starts no servers of its own.
run: $(if $(and $(PURCHASED_DATABASE_URL),$(PURCHASED_AMQP_URL)),,servers) build
	@exec bin/purchased dev $(ARGS)

# -count=1, because the test cache knows nothing of the servers or the built binary.
test: servers
	$(WITH_SERVERS) go test -race -count=1 $(ARGS) ./...

lint:
	@scripts/install.sh golangci-lint
	go build -o bin/retrycheck ./txretry/cmd/retrycheck
	set -e; for module in . bench; do (cd $$module; \
		go vet ./...; \
		go vet -vettool="$(CURDIR)/bin/retrycheck" -strict ./...; \
		golangci-lint run --config "$(CURDIR)/.golangci.yml" ./...); \
	done

dist: $(PLATFORMS:%=dist-%)

dist-%: NAME = purchased-$(VERSION)-$*
dist-%:
	mkdir -p dist/$(NAME)/scripts
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(GO_BUILD) -o dist/$(NAME)/purchased .
	cp -R LICENSE *.md openapi.yaml docs deploy dist/$(NAME)/
	cp scripts/install.sh dist/$(NAME)/scripts/
	tar -C dist -czf dist/$(NAME).tar.gz $(NAME)
	rm -r dist/$(NAME)

# The same shop in containers.
up:
	docker compose up --build $(ARGS)

check-compose:
	@scripts/install.sh docker-compose
	scripts/check-compose.sh

clean:
	rm -rf bin dist

include $(wildcard */*.mk internal/*/*.mk)
