# shellcheck shell=bash disable=SC2154 # common.sh comes first and sets $cache
# Python environments, kept in the cache.

# need_venv NAME REQUIREMENT...: prints the bin directory of an environment that has these.
need_venv() {
    locked "venv-$1" make_venv "$cache/venvs/$1" "${@:2}"
    echo "$cache/venvs/$1/bin"
}

make_venv() {
    local venv=$1
    shift
    [[ -x $venv/bin/python && -f $venv/holds && $(<"$venv/holds") == "$*" ]] && return
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    say "Installing $* into $venv"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet "$@" >&2
    echo "$*" >"$venv/holds"
}
