# shellcheck shell=bash disable=SC2154 # common.sh comes first and sets $repo and $cache
# Ollama, and small models from Hugging Face for machines that cannot `ollama pull`. Needs python.sh.

need_ollama() {
    need_command curl curl ca-certificates
    PATH=$PATH:$cache/ollama/bin
    locked ollama install_ollama
}

install_ollama() {
    have ollama && return
    say "Installing Ollama into $cache/ollama"
    rm -rf "$cache/ollama"
    if have micromamba; then
        micromamba create --yes --quiet --prefix "$cache/ollama" --channel conda-forge 'ollama=*=cpu*' >&2
        return
    fi
    need_command zstd zstd
    local architecture=amd64
    [[ $(uname -m) != aarch64 ]] || architecture=arm64
    mkdir -p "$cache/ollama.new"
    curl --fail --location --progress-bar "https://ollama.com/download/ollama-linux-$architecture.tar.zst" |
        tar --zstd -x -C "$cache/ollama.new" || die "could not download Ollama; install it, then try again"
    mv "$cache/ollama.new" "$cache/ollama"
}

ollama_answers() { curl --noproxy '*' --silent --fail --max-time 5 --output /dev/null "$1/api/version"; }

# start_ollama PORT [DIRECTORY]: serves the cache's models, or DIRECTORY's, on loopback, port 0 being any free one.
# Sets $ollama_pid and exports OLLAMA_HOST.
start_ollama() {
    local log=$cache/logs/ollama-$BASHPID.log address
    mkdir -p "$cache/logs" "$cache/models"
    find "$cache/logs" -name 'ollama-*.log' -mtime +7 -delete
    : >"$log"
    # Pruning at start would delete the blobs that another script's server is still importing.
    # Flash attention slows a CPU down.
    OLLAMA_FLASH_ATTENTION=${OLLAMA_FLASH_ATTENTION:-0} \
        OLLAMA_HOST=127.0.0.1:$1 OLLAMA_MODELS=${2:-$cache/models} OLLAMA_NOPRUNE=1 OLLAMA_NO_CLOUD=1 \
        setsid ollama serve </dev/null &>"$log" &
    ollama_pid=$!
    for _ in {1..600}; do
        address=$(sed -n 's/.*Listening on \(127[0-9.:]*\).*/\1/p' "$log")
        if [[ $address ]] && ollama_answers "http://$address"; then
            export OLLAMA_HOST=http://$address
            return
        fi
        kill -0 "$ollama_pid" 2>/dev/null || break
        sleep 0.1
    done
    stop_ollama
    die "Ollama did not start: $(tail -n 1 "$log") (see $log)"
}

stop_ollama() {
    [[ ${ollama_pid:-} ]] || return 0
    kill "$ollama_pid" 2>/dev/null || true
    wait "$ollama_pid" || true
    ollama_pid=
}

has_model() { ollama show "$1" &>/dev/null; }

# need_smollm2 SIZE (135M or 1.7B): gives the server at OLLAMA_HOST the models smollm2-SIZE, which
# takes no tools, and smollm2-SIZE-tools, in lower case.
need_smollm2() { locked "smollm2-$1" create_smollm2 "$1"; }

create_smollm2() {
    local name=smollm2-${1,,} weights=$cache/weights/smollm2-${1,,}.gguf
    has_model "$name" && has_model "$name-tools" && return
    [[ -f $weights ]] || (convert_weights "SmolLM2-$1-Instruct" "$weights")
    say "Creating the models $name and $name-tools"
    create_model "$name" "$weights" "$repo/scripts/modelfiles/chat.template"
    create_model "$name-tools" "$weights" "$repo/scripts/modelfiles/tools.template"
}

# create_model NAME WEIGHTS TEMPLATE_FILE [FLAG...]
create_model() {
    local modelfile=$cache/weights/$1.modelfile stops=('<|im_start|>' '<|im_end|>')
    [[ $3 != */granite.template ]] || stops=('<|start_of_role|>' '<|end_of_text|>')
    printf 'FROM "%s"\nTEMPLATE """%s"""\nPARAMETER stop %s\nPARAMETER stop %s\n' \
        "$2" "$(<"$3")" "${stops[@]}" >"$modelfile"
    with_progress ollama create "$1" --file "$modelfile" "${@:4}"
    rm "$modelfile"
}

# Ollama redraws its progress bars even into a file, where they run to megabytes.
with_progress() {
    local output
    if [[ -t 2 ]]; then
        "$@" >&2
    elif ! output=$("$@" 2>&1); then
        tail -n 1 <<<"$output" >&2
        return 1
    fi
}

# download_files REPOSITORY DIRECTORY FILE...: one at a time, because for several the client lists
# the repository, which not every proxy of the hub can do.
download_files() {
    local tools file
    tools=$(need_venv weights huggingface_hub gguf)
    for file in "${@:3}"; do
        "$tools/hf" download "$1" "$file" --local-dir "$2" >/dev/null
    done
}

# convert_weights REPOSITORY GGUF: downloads and quantizes. The server that does it is a private
# one, because we must read its blob, which a system-wide Ollama keeps to itself.
convert_weights() {
    local download=$cache/weights/$1 draft=draft-${1,,} tools blob
    tools=$(need_venv weights huggingface_hub gguf)
    say "Downloading HuggingFaceTB/$1 from huggingface.co"
    download_files "HuggingFaceTB/$1" "$download" model.safetensors config.json generation_config.json \
        special_tokens_map.json tokenizer.json tokenizer_config.json
    say "Quantizing $1 (a few minutes for 1.7B)"
    start_ollama 0
    trap stop_ollama EXIT
    create_model "$draft" "$download" "$repo/scripts/modelfiles/chat.template" --quantize q4_K_M
    blob=$(ollama show --modelfile "$draft" | sed -n 's/^FROM //p')
    # The import records the wrong pre-tokenizer, with which the model writes doubled spaces.
    with_progress "$tools/gguf-new-metadata" --force --pre-tokenizer smollm "$blob" "$2.new"
    mv "$2.new" "$2"
    with_progress ollama rm "$draft"
    rm -r "$download"
}
