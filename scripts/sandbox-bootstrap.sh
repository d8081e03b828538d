#!/usr/bin/env bash
# Prepares a sandbox from the inside, as root. Running it again is harmless.
#
#   podman exec -i NAME bash -s < scripts/sandbox-bootstrap.sh
#
#   HH_SBX_PKGS      the packages to install instead of the usual ones; empty for none
#   HH_TOOLS_BIN     the path, in the sandbox, of an hh-tools binary to install
#   HH_TOOLS_URL     or its address,
#   HH_TOOLS_SHA256  with its checksum

set -euo pipefail

# hack-house skips its own bootstrap when this exists.
readonly sentinel=/var/lib/hh-bootstrap.done
readonly destination=/usr/local/bin/hh-tools
readonly usual_packages='vim curl wget ca-certificates git less nano build-essential pkg-config procps iproute2
    iputils-ping net-tools jq unzip zip tree htop file ripgrep python3 python3-pip python3-venv xxd'

main() {
    check_settings
    if [[ -e $sentinel ]]; then
        say "$sentinel exists, so the packages are left as they are"
    else
        local packages
        read -rd '' -a packages <<<"${HH_SBX_PKGS-$usual_packages}" || true
        install_packages "${packages[@]}"
    fi

    if [[ ${HH_TOOLS_BIN:-}${HH_TOOLS_URL:-} ]]; then
        install_binary
    elif answers "$destination"; then
        say "$destination is in place"
    else
        say "no binary was given: the host will copy hh-tools in when it first needs it"
    fi

    if [[ ! -e $sentinel ]]; then
        mkdir -p "${sentinel%/*}"
        touch "$sentinel"
    fi
}

say() { printf 'sandbox-bootstrap: %s\n' "$*" >&2; }

die() {
    say "error: $*"
    exit 1
}

check_settings() {
    ((EUID == 0)) || die "this must run as root: podman exec -i --user root NAME bash -s"
    if [[ ${HH_TOOLS_BIN:-} && ${HH_TOOLS_URL:-} ]]; then
        die "set only one of HH_TOOLS_BIN and HH_TOOLS_URL"
    elif [[ ${HH_TOOLS_BIN:-} && ! -f $HH_TOOLS_BIN ]]; then
        die "HH_TOOLS_BIN is '$HH_TOOLS_BIN', which is no file in the sandbox"
    elif [[ ${HH_TOOLS_URL:-} && ! ${HH_TOOLS_SHA256:-} =~ ^[[:xdigit:]]{64}$ ]]; then
        die "HH_TOOLS_URL needs HH_TOOLS_SHA256, 64 hexadecimal digits; it is '${HH_TOOLS_SHA256:-}'"
    fi
}

install_packages() {
    (($#)) || return 0
    command -v apt-get >/dev/null || die "this image has no apt-get: set HH_SBX_PKGS='' to install no packages"
    say "installing $*"
    export DEBIAN_FRONTEND=noninteractive
    local package offered=() dropped=()
    if apt-get -q -o APT::Update::Error-Mode=any update; then
        # A rolling distribution drops packages. Only current lists can tell that from a lack of network.
        if ! can_install "$@"; then
            for package; do
                if can_install "$package"; then offered+=("$package"); else dropped+=("$package"); fi
            done
            ((${#offered[@]})) || die "none of the packages can be installed: check their names, or set HH_SBX_PKGS=''"
            ((${#dropped[@]} == 0)) || say "warning: going on without ${dropped[*]}, which apt cannot install"
            set -- "${offered[@]}"
        fi
    else
        say "some package lists could not be updated; going on"
    fi
    apt-get -qy install --no-install-recommends -- "$@" ||
        die "could not install the packages: check their names and the sandbox's network, or set HH_SBX_PKGS=''"
    apt-get clean
}

can_install() { apt-get --simulate install --no-install-recommends -- "$@" &>/dev/null; }

# The new binary is checked beside its destination and then renamed, so a bad one replaces nothing
# and a running executor is not disturbed.
install_binary() {
    if [[ ${HH_TOOLS_BIN:-} -ef $destination && -x $destination ]]; then
        prove "$destination"
    else
        mkdir -p "${destination%/*}"
        candidate=$(mktemp "$destination.XXXXXX") || die "cannot write to ${destination%/*}"
        trap 'rm -f "$candidate"' EXIT
        if [[ ${HH_TOOLS_BIN:-} ]]; then cp -- "$HH_TOOLS_BIN" "$candidate"; else download "$candidate"; fi
        chmod 755 "$candidate"
        prove "$candidate"
        mv -f "$candidate" "$destination"
    fi
    say "installed $("$destination" --version) as $destination"
}

download() {
    if command -v curl >/dev/null; then
        curl --fail --silent --show-error --location --output "$1" -- "$HH_TOOLS_URL"
    elif command -v wget >/dev/null; then
        wget -q -O "$1" -- "$HH_TOOLS_URL"
    else
        die "HH_TOOLS_URL needs curl or wget in the sandbox"
    fi || die "could not download $HH_TOOLS_URL"
    local sum
    sum=$(sha256sum <"$1")
    [[ ${sum%% *} == "${HH_TOOLS_SHA256,,}" ]] || die "$HH_TOOLS_URL has the SHA-256 ${sum%% *}, not $HH_TOOLS_SHA256"
}

answers() { [[ $(timeout 30 "$1" 2>/dev/null) == '{"hello":"hh-tools",'* ]]; }

prove() {
    answers "$1" || die "${HH_TOOLS_BIN:-$HH_TOOLS_URL} does not answer as hh-tools: it must be the static binary for $(uname -m)"
}

# Under `bash -s` stdin is this script, and nothing that we start may read it.
main </dev/null
