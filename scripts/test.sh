#!/usr/bin/env bash
# Runs every check, after installing what it needs. Nothing is skipped: a missing part fails the run.
#
#   scripts/test.sh [STAGE...]
#
#   lint     rustfmt, clippy, shellcheck, ruff and mypy
#   rust     all Rust tests, also those that need Podman, Docker, sshd, QEMU, Ollama or llama.cpp
#   python   the bridge client and the official MCP client, against a container
#   suite    the built-in evaluation suite's own solutions and graders
#   foreign  only when named: the tests on Debian 12's kernel, with a build for the other processor
#
# HH_TEST_BINARY names a static binary to use instead of building one.

# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/lib/common.sh"
source "$repo/scripts/lib/binary.sh"
source "$repo/scripts/lib/containers.sh"
source "$repo/scripts/lib/python.sh"
source "$repo/scripts/lib/ollama.sh"
source "$repo/scripts/dev/lib/engines.sh"
source "$repo/scripts/dev/lib/foreign.sh"
source "$repo/scripts/dev/lib/guest.sh"
source "$repo/scripts/dev/lib/llama.sh"
source "$repo/scripts/dev/lib/models.sh"

readonly python_tools=(mcp==2.4.1 mypy==2.5.0 pytest==9.2.0 ruff==0.17.8)

stage_lint() {
    need_command cc build-essential
    need_command shellcheck shellcheck
    { cargo fmt --version && cargo clippy --version; } &>/dev/null || rustup component add rustfmt clippy
    local tools
    tools=$(need_venv test "${python_tools[@]}")
    cargo fmt --check
    cargo clippy --locked --all-targets -- -D warnings
    shellcheck --external-sources .ci/run scripts/*.sh scripts/lib/*.sh scripts/dev/*.sh scripts/dev/lib/*.sh src/eval/*.sh \
        tests/it/kernel/*/*.sh tests/it/rehearsal/*.sh tests/it/undo/*/*.sh
    "$tools/ruff" check
    "$tools/ruff" format --check
    "$tools/mypy"
}

stage_rust() {
    need_sandbox_image
    need_sshd
    need_command ss iproute2
    need_admin_image
    need_rootless_podman
    need_guest "$(uname -m)"
    start_docker
    start_test_llama_server
    start_test_ollama 135M
    # Under nohup the tests' children would inherit a SIGHUP that is ignored.
    env --default-signal=HUP cargo test --locked --no-fail-fast -- --include-ignored
    stop_llama_server
    stop_ollama
    stop_docker
}

stage_python() {
    need_sandbox_image
    local tools
    tools=$(need_venv test "${python_tools[@]}")
    "$tools/pytest" --quiet tests/python
}

stage_suite() {
    need_sandbox_image
    "$HH_TEST_BINARY" eval --verify --image "$HH_TEST_IMAGE"
}

stage_foreign() {
    local binary
    binary=$(build_foreign_binary)
    need_guest "$foreign_machine"
    HH_TEST_BINARY=$binary cargo test --locked --test it -- --ignored kernel::
}

need_sandbox_image() {
    [[ -z ${built_image:-} ]] || return 0
    need_test_images
    need_test_binary
    assert_static "$HH_TEST_BINARY"
    built_image=localhost/hh-tools-test-$$
    build_image "$built_image" "$HH_TEST_BINARY" --quiet --network none \
        --build-arg "BASE=$HH_TEST_IMAGE" --build-arg HH_SBX_PKGS=
    export HH_TEST_BUILT_IMAGE=$built_image
}

# The tests start an sshd of their own. Installing the package would also open this machine's
# port 22, which the flag file prevents.
need_sshd() {
    need_command ssh openssh-client
    if [[ ! -x /usr/sbin/sshd ]]; then
        say "Installing sshd, switched off by /etc/ssh/sshd_not_to_be_run"
        as_root install -D --mode 644 /dev/null /etc/ssh/sshd_not_to_be_run
        need_packages openssh-server
    fi
    ((EUID != 0)) || mkdir -p /run/sshd
}

clean_up() {
    stop_llama_server
    stop_ollama
    stop_docker
    [[ -z ${built_image:-} ]] || podman rmi --force "$built_image" &>/dev/null || true
}

(($#)) || set -- lint rust python suite
for stage; do
    [[ $stage != -h && $stage != --help ]] || { usage && exit; }
    declare -F "stage_$stage" >/dev/null || die "no stage '$stage': choose from lint, rust, python, suite and foreign"
done
cd "$repo"
trap clean_up EXIT
for stage; do
    say "Stage: $stage"
    "stage_$stage"
done
say "Passed: $*"
