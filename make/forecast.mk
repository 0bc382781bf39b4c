.PHONY: bench-forecast

bench-forecast: $(BASE) ## Hold the forecast against what then happens in simulated hospitals
	$(BIN)/python -m benchmarks.forecast $(OPTIONS)
