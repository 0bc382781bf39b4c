#!/bin/sh
# Serve a model on loopback with Ollama, run these jobs against it, and stop it.
# Usage: narratives.sh OLLAMA MODEL_FILE BIN OUT JOB...
# conda-forge builds llama.cpp without AVX, which is ten times too slow for this. Its Ollama has it.
set -eu
ollama=$1 model=$(realpath "$2") bin=$3 out=$4
shift 4
mkdir -p "$out"
port=$("$bin/python" -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
home=$(mktemp -d)
export OLLAMA_HOST="127.0.0.1:$port" OLLAMA_NO_CLOUD=1 OLLAMA_NUM_PARALLEL=1 OLLAMA_KEEP_ALIVE=1h
HOME=$home "$ollama" serve >"$out/server.log" 2>&1 &
pid=$!
trap 'kill $pid 2>/dev/null; wait; rm -rf "$home"' EXIT
trap 'exit 130' INT TERM
until HOME=$home "$ollama" list >/dev/null 2>&1; do
    kill -0 $pid 2>/dev/null || { cat "$out/server.log" >&2; exit 1; }
    sleep 1
done

cat >"$home/Modelfile" <<END
FROM $model
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_ctx 2048
PARAMETER num_thread ${LLM_THREADS:-1}
PARAMETER repeat_penalty 1
END
SLOTWISE_LLM_MODEL=$(basename "$model" .gguf)
HOME=$home "$ollama" create "$SLOTWISE_LLM_MODEL" -f "$home/Modelfile" 2>>"$out/create.log"

export SLOTWISE_LLM_MODEL SLOTWISE_LLM_PROVIDER=openai SLOTWISE_LLM_URL="http://$OLLAMA_HOST/v1"
export SLOTWISE_LLM_API_KEY=none SLOTWISE_LLM_TIMEOUT_SECONDS=600 SLOTWISE_LLM_TEMPERATURE=0.2
for job; do
    case $job in
    narratives) SLOTWISE_LLM_MAX_TOKENS=160 \
        "$bin/slotwise" check-model --narratives --texts "${LLM_TEXTS:-6}" --out "$out" ;;
    sensitivity) SLOTWISE_LLM_MAX_TOKENS=24 \
        "$bin/slotwise" sensitivity --narrative draft --concepts "${LLM_CONCEPTS:-1}" --repeats 2 --out "$out" ;;
    esac
done
