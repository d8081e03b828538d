#!/usr/bin/env bash
# Measures hh-tools in a real Podman container, after installing what that needs.
#
#   scripts/dev/measure.sh speed [--quick]    a chore with SmolLM2-1.7B, beside one bare model call
#   scripts/dev/measure.sh losses 3B|1.7B [--set held-out]
#                                             how well that model tells a loss that was asked for from one that was not
#   scripts/dev/measure.sh bench [--quick]    the executor's speed and memory, beside a bare shell and codex-exec-server
#   scripts/dev/measure.sh record [--quick]   the time and memory that recording costs, beside the same commands unrecorded
#   scripts/dev/measure.sh rehearse [--quick] the time that a rehearsal costs, beside the same commands plain and under bubblewrap
#   scripts/dev/measure.sh mcp-call           a recorded call over MCP, beside a plain one
#   scripts/dev/measure.sh query              a grouped sum over a CSV file, beside Miller, the sqlite3 shell and DuckDB
#   scripts/dev/measure.sh soak [--calls N]   100,000 mixed calls, after which nothing may have leaked
#   scripts/dev/measure.sh self-check         inspect-ai's conformance suite for sandboxes
#
# Each exits 1 if a target is missed. HH_TEST_BINARY names a static binary to use instead of building one.

# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../lib/common.sh"
source "$repo/scripts/lib/binary.sh"
source "$repo/scripts/lib/containers.sh"
source "$repo/scripts/lib/python.sh"
source "$repo/scripts/lib/ollama.sh"
source "$repo/scripts/dev/lib/models.sh"

case ${1:-} in
bench) tools=$(need_venv bench openai-codex-cli-bin==0.169.0) ;;
losses | mcp-call | record | rehearse | soak | speed) tools=$(need_venv soak pip) ;;
query) need_command mlr miller && need_command sqlite3 sqlite3 && tools=$(need_venv query duckdb) ;;
self-check) tools=$(need_venv self-check inspect-ai==0.3.298) ;;
-h | --help) usage && exit ;;
*) usage >&2 && exit 2 ;;
esac
need_test_images
need_test_binary
if [[ $1 == speed ]]; then
    trap stop_ollama EXIT
    start_test_ollama 1.7B
    export HH_TOOLS_MODEL=$HH_TEST_MODEL
elif [[ $1 == losses ]]; then
    [[ ${2:-} =~ ^(3B|1\.7B)$ ]] || die "name the model: losses 3B, or losses 1.7B"
    trap stop_ollama EXIT
    start_test_ollama "$2"
    export HH_TOOLS_MODEL=$HH_TEST_MODEL
    set -- "$1" "${@:3}"
fi
# Debian 12's bubblewrap has no overlays. Without conda-forge's, the peer is an `unshare` script.
if [[ $1 == rehearse ]] && command -v micromamba >/dev/null; then
    export HH_TEST_BUBBLEWRAP=$cache/bubblewrap
    [[ -x $HH_TEST_BUBBLEWRAP/bin/bwrap ]] ||
        micromamba create --yes --quiet --prefix "$HH_TEST_BUBBLEWRAP" --channel conda-forge bubblewrap >&2
fi
PYTHONPATH=$repo/scripts "$tools/python" "$repo/scripts/dev/measure/${1/-/_}.py" "${@:2}"
