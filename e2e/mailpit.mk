.PHONY: test-mailpit

test-mailpit: servers
	@scripts/install.sh mailpit
	$(WITH_SERVERS) go test -count=1 -tags mailpit -run '^TestMailpit' $(ARGS) ./e2e
