.PHONY: bench-lengths

bench-lengths: $(BASE) ## Cross-validate learnt lengths and overruns on the theatre logs in LOGS
	$(BIN)/python -m benchmarks.lengths $(LOGS)
