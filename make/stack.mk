.PHONY: stack test-stack chaos failover bench
LOCAL := $(BIN)/python -m deploy.local

stack: $(BASE) ## Run Kafka, Redis and the five services on loopback, until Ctrl-C
	@exec $(LOCAL) --data .stack

test-stack: $(DEV) ## Run the contract suite, TLS, recovery and a short chaos run on Kafka and Redis
	$(LOCAL) --manual-clock 2027-01-04T08:00:00Z -- \
		sh -c 'SLOTWISE_TEST_URL=$$SLOTWISE_URL $(BIN)/python -m pytest -q -n 2 -p tests.stack.on_the_stack tests/contract'
	$(BIN)/pytest -q tests/stack

chaos: $(DEV) ## Stream 20,000 events while everything fails in turn, then check the log
	$(BIN)/python -m tests.stack.chaos

failover: $(DEV) ## The same on three brokers and two Redis servers, which fail in turn
	$(BIN)/python -m tests.stack.chaos --failover

bench: $(BASE) ## Measure throughput, latency, cost per event and memory on Kafka and Redis
	@$(LOCAL) --servers-only -- $(BIN)/slotwise bench
