.PHONY: simulate bench-shapes bench-agents-shapes bench-rolling bench-variants bench-lists bench-scale bench-large bench-import bench-kafka figures

simulate: $(BASE) ## Hold lookahead and mappo against a booking clerk, with a report in out/simulation
	$(BIN)/slotwise simulate --hospital --planner lookahead --planner mappo $(OPTIONS)
	$(BIN)/python -m benchmarks.commands hospital $(OPTIONS)

bench-shapes: $(BASE) ## Hold lookahead against the clerk in hospitals of other shapes
	$(BIN)/python -m benchmarks.commands shapes $(OPTIONS)

bench-agents-shapes: $(BASE) ## The same for mappo
	$(BIN)/python -m benchmarks.commands agents_shapes $(OPTIONS)

bench-rolling: $(BASE) ## Compare the planners on the rolling benchmark, with a report in out/rolling
	$(BIN)/slotwise simulate --out out/rolling
	$(BIN)/python -m benchmarks.commands rolling

bench-variants: $(BASE) ## Run lookahead on the rolling benchmark at other sizes, and with more declines
	$(BIN)/python -m benchmarks.commands variants

bench-lists: $(BASE) ## Compare lookahead with CP-SAT on each list in the folder LISTS
	$(BIN)/python -m benchmarks.fixed_lists "$(or $(LISTS),$(error Name a folder: make bench-lists LISTS=DIR))" $(OPTIONS)

bench-scale: $(BASE) ## Time a replan of 10,000 cases through the API, against a fresh solve
	$(BIN)/python -m benchmarks.scale

FIRST_RELEASE := out/b6e42a5/.venv
bench-large: $(BASE) $(if $(RELEASE),,$(FIRST_RELEASE)/.built) ## Time 10,000 cases in minutes against the first release (RELEASE=VENV if it is installed)
	$(BIN)/python -m benchmarks.large_list --release "$(or $(RELEASE),$(FIRST_RELEASE))" $(OPTIONS)

$(FIRST_RELEASE)/.built: | $(BIN)/uv
	mkdir -p $(@D)
	git archive b6e42a5 | tar -x -C $(@D)/..
	$(UV) venv -q --clear -p $(BIN)/python $(@D)
	$(UV) pip install -q -p $(@D) -r $(@D)/../requirements/base.txt $(@D)/..
	@touch $@

bench-import: $(BASE) ## Measure the import of 10,000 and of 100,000 rows
	$(BIN)/python -m benchmarks.importing

bench-kafka: $(BASE) ## Run `make bench` five times, and record the medians
	$(BIN)/python -m benchmarks.commands $(or $(AS),kafka)

figures: $(BASE) ## Write docs/benchmarks.md again (FROM="rolling scale" takes those new results)
	$(BIN)/python -m benchmarks.page $(FROM)
