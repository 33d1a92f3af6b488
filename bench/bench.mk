# These measure for many minutes and want a quiet machine. ARGS=--help lists the flags.

.PHONY: bench bench-wide bench-tune bench-programs test-bench

bench-programs: servers build
	CGO_ENABLED=0 go -C bench build -o ../bin/ . ./peer

bench: bench-programs
	bin/bench compare $(ARGS)

bench-wide: bench-programs
	bin/bench wide $(ARGS)

# Finds the peers' best settings on this machine; `make bench` then uses them.
bench-tune: bench-programs
	bin/bench tune $(ARGS)

test-bench: servers
	$(WITH_SERVERS) go -C bench test -count=1 ./...
