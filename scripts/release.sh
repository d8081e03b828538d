#!/usr/bin/env bash
# Makes a release in dist/: a tarball with the static binary, shell completions, man pages and the
# docs; the bare binary, for HH_TOOLS_URL and the Containerfile; and SHA256SUMS for both.
#
#   scripts/release.sh [DIRECTORY]
#
# HH_TEST_BINARY names a static binary to use instead of building one.

# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/lib/common.sh"
source "$repo/scripts/lib/binary.sh"

[[ ${1:-} != -* ]] || { usage && exit; }
dist=${1:-$repo/dist}

need_test_binary
binary=$HH_TEST_BINARY
assert_static "$binary"
version=$("$binary" --version)
name=${version/ /-}-$musl_target

staging=$(mktemp -d)
trap 'rm -r "$staging"' EXIT
root=$staging/$name
share=$root/share

# Laid out as a prefix, so that unpacking into ~/.local or /usr/local installs it.
install -D "$binary" "$root/bin/hh-tools"
mkdir -p "$share"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,doc/hh-tools}
"$binary" generate completions bash >"$share/bash-completion/completions/hh-tools"
"$binary" generate completions zsh >"$share/zsh/site-functions/_hh-tools"
"$binary" generate completions fish >"$share/fish/vendor_completions.d/hh-tools.fish"
"$binary" generate man "$share/man/man1"
cp -r "$repo"/{README.md,LICENSE,docs} "$share/doc/hh-tools/"
install -D --target-directory "$share/hh-tools" "$repo"/scripts/{hh_tools_client.py,sandbox-bootstrap.sh}

# A fixed order, owner and time, so that the same files give the same checksum.
epoch=${SOURCE_DATE_EPOCH:-$(git -C "$repo" log -1 --format=%ct 2>/dev/null || echo 0)}
mkdir -p "$dist"
tar -C "$staging" --sort=name --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX --mtime="@$epoch" -c "$name" |
    gzip -9 --no-name >"$dist/$name.tar.gz"
install "$root/bin/hh-tools" "$dist/hh-tools"
cd "$dist"
sha256sum "$name.tar.gz" hh-tools | tee SHA256SUMS
