.PHONY: simulate bench-lists bench-scale

simulate: $(BASE) ## Compare the planners on the rolling benchmark, with a report in out/simulation
	$(BIN)/slotwise simulate

bench-lists: $(BASE) ## Compare lookahead with CP-SAT on each list in the folder LISTS
	$(BIN)/python -m benchmarks.fixed_lists "$(or $(LISTS),$(error Name a folder: make bench-lists LISTS=DIR))"

bench-scale: $(BASE) ## Time a replan of 10,000 cases through the API, against a fresh solve
	$(BIN)/python -m benchmarks.scale
