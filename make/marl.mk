.PHONY: test-train weights bench-game bench-agents bench-hospital-agents bench-critic bench-training bench-tuning

WEIGHT_SETS ?= paper hospital general rolling grid linked

test-train: $(DEV) $(TRAIN) ## Check that the agents still learn, and that NumPy serves them exactly
	OMP_NUM_THREADS=1 $(BIN)/pytest -q tests/training

weights: $(TRAIN) ## Train the shipped weights again (WEIGHT_SETS=paper for one set)
	for name in $(WEIGHT_SETS); do \
		$(BIN)/slotwise train $$name --seed 0 --out out/weights && \
		cp out/weights/$$name.safetensors shared/slotwise/marl/sets/ || exit 1; \
	done

bench-game: $(BASE) ## Measure the batched game against the PettingZoo one
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.game_speed

bench-agents: $(BASE) ## Compare mappo with fifo on each list in the folders LISTS
	$(BIN)/python -m benchmarks.agents_on_lists $(or $(LISTS),$(error Name folders: make bench-agents LISTS=DIRS))

bench-hospital-agents: $(TRAIN) ## Compare the hospital's agents with untrained ones and the best greedy rule
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.hospital_agents

bench-critic: $(BASE) ## Let the agents' critic choose lookahead's reserves
	$(BIN)/python -m benchmarks.critic_price

bench-training: $(TRAIN) ## Train the lists' agents on one seed, and score them
	$(BIN)/python -m benchmarks.commands training

bench-tuning: $(TRAIN) ## Tune the agents to new targets and to generated edits
	$(BIN)/python -m benchmarks.commands tuning
