# Explanations on a real small model. It needs llama.cpp's server: on the PATH, or by micromamba.
LLM_MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
LLM_BITS ?= Q8_0
LLM_FILE := .tools/models/$(notdir $(LLM_MODEL))-$(LLM_BITS).gguf
LLAMA_SERVER ?= $(or $(shell command -v llama-server),.tools/llama/bin/llama-server)
OLLAMA ?= $(or $(shell command -v ollama),.tools/ollama/bin/ollama)

.PHONY: llm narratives narratives-on-model bench-questions
llm: $(BASE) $(LLM_FILE) | $(LLAMA_SERVER) ## Run the prompt chain and the sensitivity analysis on SmolLM2
	make/llm/run.sh $(LLAMA_SERVER) $(LLM_FILE) $(BIN) out/llm
	$(BIN)/python -m benchmarks.commands llm

narratives: ## Have SmolLM2-1.7B write narratives, into out/narratives
	$(MAKE) narratives-on-model LLM_MODEL=HuggingFaceTB/SmolLM2-1.7B-Instruct LLM_BITS=Q4_0

narratives-on-model: $(BASE) $(LLM_FILE) | $(OLLAMA)
	make/llm/narratives.sh $(OLLAMA) $(LLM_FILE) $(BIN) out/narratives narratives sensitivity
	@echo 'In out/narratives/narratives.json, give each text a "wrong" (null, or what is wrong). Then: python -m benchmarks.narratives'

bench-questions: $(BASE) ## Measure how well questions are understood, the likely dates, and an answer's cost
	for part in wording dates speed; do $(BIN)/python -m benchmarks.questions $$part || exit; done

.tools/llama/bin/llama-server:
	@command -v micromamba >/dev/null || { echo "Install llama.cpp, so that llama-server is on the PATH." >&2; exit 1; }
	micromamba create -y -q -p .tools/llama -c conda-forge 'llama.cpp=*=cpu*'

.tools/ollama/bin/ollama:
	micromamba create -y -q -p .tools/ollama -c conda-forge 'ollama=0.17.7=cpu*'

.tools/convert/.ready: | $(BIN)/uv
	$(UV) venv -q --allow-existing -p $(BIN)/python .tools/convert
	$(UV) pip install -q -p .tools/convert gguf huggingface_hub safetensors
	@touch $@

$(LLM_FILE): | .tools/convert/.ready
	@mkdir -p $(@D)
	HF_HUB_CACHE=.tools/models/hub .tools/convert/bin/python make/llm/to_gguf.py $(LLM_MODEL) $@ $(LLM_BITS)
