# shellcheck shell=bash disable=SC2154 # common.sh comes first and sets $repo and $cache
# A Podman that works, and base images that need no image registry.

readonly base_image=localhost/hh-tools-base
readonly busybox_image=localhost/hh-tools-busybox
readonly base_packages=(
    bash coreutils procps git python3 jq zip unzip xz-utils bzip2 file tree less curl ca-certificates
    xxd bc make iputils-ping ripgrep
)

need_test_images() {
    need_podman
    need_base_image
    export HH_TEST_IMAGE=$base_image HH_TEST_BUSYBOX_IMAGE=$busybox_image
}

# Installs Podman and proves that it starts a container. Exports CONTAINERS_CONF if that takes one.
need_podman() {
    need_command podman podman catatonit uidmap slirp4netns fuse-overlayfs iptables
    ((EUID == 0)) || need_rootless_helpers
    locked busybox-image make_busybox_image
    local complaint
    complaint=$(try_container 2>&1) && return
    [[ -z ${CONTAINERS_CONF:-} ]] || die "Podman cannot start a container with $CONTAINERS_CONF: $complaint"

    need_command runc runc
    need_command catatonit catatonit
    export CONTAINERS_CONF=$cache/containers.conf
    locked containers-conf write_containers_conf
    try_container || die "Podman cannot start a container here. With its own settings it said: $complaint"
}

# Debian only recommends these. Without one, a container starts here and then fails with a network.
need_rootless_helpers() {
    need_command newuidmap uidmap
    if [[ $(podman --version) == 'podman version '[1-4].* ]]; then
        need_command slirp4netns slirp4netns
    else
        need_command pasta passt
    fi
}

try_container() { podman run --rm --init --network none "$busybox_image" true; }

# For hosts that are themselves confined: crun refuses hybrid cgroups, and Podman's default limits
# can be above the hard ones, which not even root may then raise.
write_containers_conf() {
    local files processes
    files=$(at_most 1048576 "$(ulimit -Hn)")
    processes=$(at_most 32768 "$(ulimit -Hu)")
    cat >"$CONTAINERS_CONF.new" <<CONF
[containers]
default_ulimits = ["nofile=$files:$files", "nproc=$processes:$processes"]

[engine]
runtime = "runc"
CONF
    mv "$CONTAINERS_CONF.new" "$CONTAINERS_CONF"
}

at_most() { if [[ $2 == unlimited ]] || (($2 > $1)); then echo "$1"; else echo "$2"; fi; }

make_busybox_image() {
    podman image exists "$busybox_image" && return
    say "Building $busybox_image"
    need_packages busybox-static
    local busybox root applet
    busybox=$(command -v busybox)
    root=$(mktemp -d)
    mkdir -p "$root"/{bin,etc,root,tmp,usr/local/bin}
    chmod 755 "$root"
    chmod 1777 "$root/tmp"
    cp "$busybox" "$root/bin/busybox"
    for applet in $("$busybox" --list); do
        [[ $applet == busybox ]] || ln -s busybox "$root/bin/$applet"
    done
    printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false >"$root/etc/passwd"
    printf '%s\n' root:x:0: nogroup:x:65534: >"$root/etc/group"
    tar -C "$root" --owner=0 --group=0 -c . | import_image "$busybox_image"
    rm -r "$root"
}

# Debian, which Kali derives from, with the tools that tasks expect and without hh-tools.
need_base_image() { locked base-image make_debian_image "$base_image" "${base_packages[@]}"; }

# make_debian_image NAME PACKAGE...
make_debian_image() {
    local name=$1 packages=("${@:2}")
    podman image exists "$name" && return
    say "Building $name from Debian's packages (about two minutes)"
    need_packages mmdebstrap debian-archive-keyring
    # Through a file, since a pipe would import half a system if mmdebstrap failed.
    local archive=$cache/${name##*/}.tar
    as_root mmdebstrap --variant=minbase --include="${packages[*]}" \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        bookworm - >"$archive"
    import_image "$name" <"$archive"
    rm "$archive"
}

import_image() {
    podman import --quiet --change 'CMD ["/bin/sh"]' \
        --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' - "$1" >/dev/null
}

# build_image TAG BINARY [BUILD-FLAG...]: our Containerfile, with BINARY instead of its builder stage.
build_image() {
    local tag=$1 binary=$2 context status=0
    shift 2
    context=$(mktemp -d)
    mkdir "$context/dist" "$context/scripts"
    cp "$binary" "$context/dist/hh-tools"
    cp "$repo/scripts/sandbox-bootstrap.sh" "$context/scripts/"
    podman build --file "$repo/Containerfile" --tag "$tag" --build-arg BINARY=prebuilt "$@" "$context" >&2 || status=$?
    rm -r "$context"
    return "$status"
}
