.PHONY: test-browser

# The tests leave a screenshot of every page in bin/screenshots.
test-browser: servers
	@scripts/install.sh chromium
	$(WITH_SERVERS) go test -count=1 -tags browser -run Browser $(ARGS) ./internal/console
