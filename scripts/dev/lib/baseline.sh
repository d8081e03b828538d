# shellcheck shell=bash disable=SC2154 # common.sh and binary.sh come first
# The build that `measure.sh speed` compares with.
readonly baseline_commit=659c728

# Exports HH_BASELINE_BINARY: the caller's, else a static debug build that is kept in the cache.
need_baseline_binary() {
    if [[ -z ${HH_BASELINE_BINARY:-} ]]; then
        HH_BASELINE_BINARY=$cache/hh-tools-$baseline_commit
        locked baseline build_baseline_binary
    fi
    export HH_BASELINE_BINARY
}

build_baseline_binary() {
    [[ ! -x $HH_BASELINE_BINARY ]] || return 0
    git -C "$repo" cat-file -e "$baseline_commit" ||
        die "commit $baseline_commit is missing: run git fetch --unshallow, or set HH_BASELINE_BINARY"
    need_musl_target
    say "Building the baseline, $baseline_commit"
    local source=$cache/source-$baseline_commit
    mkdir -p "$source"
    git -C "$repo" archive "$baseline_commit" | tar -x -C "$source"
    cargo build --manifest-path "$source/Cargo.toml" --target-dir "$source/target" --locked --target "$musl_target" >&2
    mv "$source/target/$musl_target/debug/hh-tools" "$HH_BASELINE_BINARY"
    rm -rf "$source"
}
