.PHONY: paper sweep bench-paper-training

paper: $(BASE) ## Run the paper's experiments on the shipped agents, with pictures in out/paper
	for experiment in table rescheduling grid linked sweep; do \
		$(BIN)/slotwise evaluate $$experiment --out out/paper || exit; \
	done
	$(BIN)/python -m benchmarks.commands paper

bench-paper-training: $(TRAIN) ## Train the paper's agents on five seeds, and score them
	$(BIN)/python -m benchmarks.commands paper_training

# Each is named STYLE-WINDOW-ALPHA. Alpha is part of the paper's reward alone.
SWEEP := $(foreach window,3 5 7,scale-free-$(window)-2 $(foreach alpha,2 1.5 1,paper-$(window)-$(alpha)))
SWEEP_WEIGHTS := $(SWEEP:%=out/sweep/%/paper.safetensors)

sweep: $(SWEEP_WEIGHTS) ## Train agents for each window and alpha, and compare them
	$(BIN)/slotwise evaluate sweep --out out/sweep --weights $(SWEEP_WEIGHTS)
	$(BIN)/python -m benchmarks.commands sweep

out/sweep/%/paper.safetensors: | $(TRAIN)
	setting=$*; style=$${setting%-*-*}; numbers=$${setting#$$style-}; \
	$(BIN)/slotwise train paper --observation $$style --reward $$style \
		--window $${numbers%-*} --alpha $${numbers#*-} --iterations 150 --out $(@D)
