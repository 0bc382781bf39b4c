#!/bin/sh
# Serve a model on loopback, run the check and the sensitivity analysis against it, and stop it.
# Usage: run.sh LLAMA_SERVER MODEL_FILE BIN OUT
set -eu
server=$1 model=$2 bin=$3 out=$4
mkdir -p "$out"
port=$("$bin/python" -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')

# Attention in plain 32-bit floats is faster in a build for any processor, as conda-forge's is.
"$server" --model "$model" --host 127.0.0.1 --port "$port" --threads "${LLM_THREADS:-1}" \
    --parallel 1 --ctx-size 4096 --temp 0.2 \
    --flash-attn off --cache-type-k f32 --cache-type-v f32 >"$out/server.log" 2>&1 &
pid=$!
trap 'kill $pid 2>/dev/null' EXIT
trap 'exit 130' INT TERM

until "$bin/python" -c "import httpx; httpx.get('http://127.0.0.1:$port/health', trust_env=False).raise_for_status()" 2>/dev/null; do
    kill -0 $pid 2>/dev/null || { cat "$out/server.log" >&2; exit 1; }
    sleep 1
done

SLOTWISE_LLM_MODEL=$(basename "$model" .gguf)
export SLOTWISE_LLM_MODEL SLOTWISE_LLM_API_KEY=none SLOTWISE_LLM_TIMEOUT_SECONDS=600
# llama.cpp speaks both protocols, so each SDK does one of the two jobs.
SLOTWISE_LLM_PROVIDER=anthropic SLOTWISE_LLM_URL="http://127.0.0.1:$port" SLOTWISE_LLM_MAX_TOKENS=200 \
    "$bin/slotwise" check-model --texts "${LLM_TEXTS:-4}" --out "$out"
SLOTWISE_LLM_PROVIDER=openai SLOTWISE_LLM_URL="http://127.0.0.1:$port/v1" SLOTWISE_LLM_MAX_TOKENS=40 \
    "$bin/slotwise" sensitivity --concepts "${LLM_CONCEPTS:-2}" --repeats 2 --out "$out"
