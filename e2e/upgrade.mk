.PHONY: record-release

# PROGRAM is a released build of purchased. It needs pg_dump of the server's version on the PATH.
record-release: servers
	$(WITH_SERVERS) go test -tags release -count=1 -run '^TestRecordRelease$$' ./e2e -args \
		-release.program=$(abspath $(PROGRAM)) -release.name=$(NAME)
