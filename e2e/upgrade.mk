.PHONY: record-release test-rolling-upgrade

# PROGRAM is a released build of purchased. It needs pg_dump of the server's version on the PATH.
record-release: servers
	$(WITH_SERVERS) go test -tags release -count=1 -run '^TestRecordRelease$$' ./e2e -args \
		-release.program=$(abspath $(PROGRAM)) -release.name=$(NAME)

# Runs that released build beside the present one.
test-rolling-upgrade: servers
	$(WITH_SERVERS) go test -tags release -count=1 -run '^TestRollingUpgrade' $(ARGS) ./e2e -args \
		-release.program=$(abspath $(PROGRAM)) -release.name=$(NAME)
