# Explanations on a real small model. It needs llama.cpp's server: on the PATH, or by micromamba.
LLM_MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
LLM_FILE := .tools/models/$(notdir $(LLM_MODEL)).gguf
LLAMA_SERVER ?= $(or $(shell command -v llama-server),.tools/llama/bin/llama-server)

.PHONY: llm
llm: $(BASE) $(LLM_FILE) | $(LLAMA_SERVER) ## Run the prompt chain and the sensitivity analysis on SmolLM2
	make/llm/run.sh $(LLAMA_SERVER) $(LLM_FILE) $(BIN) out/llm
	$(BIN)/python -m benchmarks.commands llm

.tools/llama/bin/llama-server:
	@command -v micromamba >/dev/null || { echo "Install llama.cpp, so that llama-server is on the PATH." >&2; exit 1; }
	micromamba create -y -q -p .tools/llama -c conda-forge 'llama.cpp=*=cpu*'

.tools/convert/.ready: | $(BIN)/uv
	$(UV) venv -q --allow-existing -p $(BIN)/python .tools/convert
	$(UV) pip install -q -p .tools/convert gguf huggingface_hub safetensors
	@touch $@

$(LLM_FILE): | .tools/convert/.ready
	@mkdir -p $(@D)
	HF_HUB_CACHE=.tools/models/hub .tools/convert/bin/python make/llm/to_gguf.py $(LLM_MODEL) $@
