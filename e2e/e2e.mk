.PHONY: chaos test-cluster test-memory

# The long storm. SEED repeats a schedule; FAULTS and PURCHASES change its size.
chaos: servers
	go test -tags chaos -count=1 -timeout 120m -v -run '^TestLongStorm$$' ./e2e -args \
		$(SEED:%=-storm.seed=%) $(FAULTS:%=-storm.faults=%) $(PURCHASES:%=-storm.purchases=%)

test-cluster: servers
	go test -tags cluster -count=1 -timeout 20m -v -run '^TestCluster' $(ARGS) ./e2e

# Thousands of stalled clients under a memory cap. Linux only.
test-memory: servers
	go test -count=1 -v -run '^TestStalledClientsFit' ./e2e
