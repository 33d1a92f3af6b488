.PHONY: chaos test-cluster

# The long storm. SEED repeats a schedule; FAULTS and PURCHASES change its size.
chaos: servers
	go test -tags chaos -count=1 -timeout 60m -v -run '^TestLongStorm$$' ./e2e -args \
		$(SEED:%=-storm.seed=%) $(FAULTS:%=-storm.faults=%) $(PURCHASES:%=-storm.purchases=%)

test-cluster: servers
	go test -tags cluster -count=1 -timeout 20m -v -run '^TestCluster' $(ARGS) ./e2e
