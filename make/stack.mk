.PHONY: servers stack test-stack test-stack-contract test-stack-faults chaos failover bench
LOCAL := $(BIN)/python -m deploy.local

servers: $(BASE)
	$(BIN)/python -m deploy.local.tools

stack: $(BASE) ## Run Kafka, Redis and the five services on loopback, until Ctrl-C
	@exec $(LOCAL) --data .stack

test-stack: test-stack-contract test-stack-faults ## Run the contract suite, TLS, recovery and a short chaos run on Kafka and Redis

test-stack-contract: $(DEV)
	$(LOCAL) --manual-clock 2027-01-04T08:00:00Z -- \
		sh -c 'SLOTWISE_TEST_URL=$$SLOTWISE_URL $(PYTEST) -n 2 -p tests.stack.on_the_stack tests/contract'

# Each worker has a broker and a Redis of its own, as tests kill and empty them.
test-stack-faults: $(DEV)
	$(PYTEST) -n 2 --dist loadfile tests/stack

chaos: $(DEV) ## Stream events while everything fails in turn, then check the log (OPTIONS=--help)
	$(BIN)/python -m tests.stack.chaos $(OPTIONS)

failover: $(DEV) ## The same on three brokers and two Redis servers, which fail in turn
	$(BIN)/python -m tests.stack.chaos --failover $(OPTIONS)

bench: $(BASE) ## Measure throughput, latency, cost per event and memory on Kafka and Redis
	@$(LOCAL) --servers-only -- $(BIN)/slotwise bench
