# shellcheck shell=bash disable=SC2154 # common.sh and containers.sh come first
# The engines that tests use beside the caller's own Podman: rootless Podman and Docker.
# Each is offered as a program that takes the engine's arguments and has the Debian test images.

readonly rootless_user=hh-tools-test
readonly admin_image=localhost/hh-tools-admin

# The base image, with what people administer a system by. Exports HH_TEST_ADMIN_IMAGE.
need_admin_image() {
    locked admin-image make_debian_image "$admin_image" "${base_packages[@]}" sudo python3-pip python3-venv sqlite3
    export HH_TEST_ADMIN_IMAGE=$admin_image
}

# Exports HH_TEST_ROOTLESS_PODMAN.
need_rootless_podman() {
    export HH_TEST_ROOTLESS_PODMAN=podman
    ((EUID == 0)) || return 0
    HH_TEST_ROOTLESS_PODMAN=$cache/rootless-podman
    locked rootless-podman set_up_rootless_podman
}

set_up_rootless_podman() {
    if ! id "$rootless_user" &>/dev/null; then
        say "Adding the user $rootless_user, who cannot log in, to run rootless Podman"
        useradd --create-home --home-dir "/var/lib/$rootless_user" --shell /usr/sbin/nologin "$rootless_user"
    fi
    local home settings=()
    home=$(getent passwd "$rootless_user" | cut -d: -f6)
    if [[ ${CONTAINERS_CONF:-} ]]; then
        install --mode 644 "$CONTAINERS_CONF" "$home/containers.conf"
        settings=("CONTAINERS_CONF=$home/containers.conf")
    fi
    write_launcher "$HH_TEST_ROOTLESS_PODMAN" \
        setpriv --reuid "$rootless_user" --regid "$rootless_user" --init-groups \
        env --ignore-environment --chdir "$home" HOME="$home" PATH=/usr/sbin:/usr/bin:/sbin:/bin "${settings[@]}" \
        "$(command -v podman)" --log-level error --cgroup-manager cgroupfs
    copy_images_to "$HH_TEST_ROOTLESS_PODMAN"
}

# Starts a Docker daemon that shares nothing with one that the machine may run, and leaves the
# network alone. Exports HH_TEST_DOCKER.
start_docker() {
    locked docker unpack_docker
    need_command runc runc
    docker_dir=$(mktemp -d /var/tmp/hh-docker-XXXXXX)
    echo '{}' >"$docker_dir/daemon.json"
    say "Starting Docker in $docker_dir"
    as_root env PATH="$cache/docker/usr/bin:$cache/docker/usr/sbin:$PATH" "$cache/docker/usr/sbin/dockerd" \
        --config-file "$docker_dir/daemon.json" --host "unix://$docker_dir/socket" --group "$(id -gn)" \
        --data-root "$docker_dir/data" --exec-root "$docker_dir/run" --pidfile "$docker_dir/pid" \
        --containerd-namespace hh-tools-test --bridge none --iptables=false --ip-forward=false \
        </dev/null &>"$docker_dir/log" &
    docker_job=$!
    export HH_TEST_DOCKER=$docker_dir/docker
    write_launcher "$HH_TEST_DOCKER" "$cache/docker/usr/bin/docker" --host "unix://$docker_dir/socket"
    local give_up=$((SECONDS + 120))
    until "$HH_TEST_DOCKER" info &>/dev/null; do
        if [[ ! -d /proc/$docker_job ]] || ((SECONDS > give_up)); then
            die "Docker did not start: $(tail -n 5 "$docker_dir/log")"
        fi
        sleep 0.2
    done
    copy_images_to "$HH_TEST_DOCKER"
}

stop_docker() {
    [[ ${docker_dir:-} ]] || return 0
    [[ ! -f $docker_dir/pid ]] || as_root kill "$(<"$docker_dir/pid")" || true
    wait "$docker_job" || true
    # Docker leaves this mounted.
    as_root umount "$docker_dir/run/netns/default" 2>/dev/null || true
    as_root rm -rf --one-file-system "$docker_dir"
    docker_dir=
}

# Debian's packages are unpacked into the cache. To install them would start a system service, and
# remove Docker's own packages from a machine that has those.
unpack_docker() {
    [[ ! -d $cache/docker ]] || return 0
    say "Unpacking Debian's Docker"
    need_packages libdevmapper1.02.1 iptables
    local new=$cache/docker.new package
    rm -rf "$new"
    mkdir "$new"
    cd "$new" || return
    as_root apt-get -qq update >&2 || say "Some package lists could not be updated; going on"
    apt-get -qq download docker.io containerd >&2
    # From Debian 13 on, the client is a package of its own.
    ! apt-cache show docker-cli 2>/dev/null | grep -q . || apt-get -qq download docker-cli >&2
    for package in ./*.deb; do
        dpkg-deb --extract "$package" .
        rm "$package"
    done
    mv "$new" "$cache/docker"
}

# write_launcher PATH WORD...: a program that runs those words with its own arguments after them.
write_launcher() {
    printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${@:2}")" >"$1.new"
    chmod +x "$1.new"
    mv "$1.new" "$1"
}

copy_images_to() {
    need_admin_image
    local image
    for image in "$base_image" "$admin_image"; do
        "$1" image inspect "$image" &>/dev/null || podman save --quiet "$image" | "$1" load --quiet >/dev/null
    done
}
