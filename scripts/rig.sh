#!/usr/bin/env bash
# Prepares the real parts that tests run against, for running a few of them by hand.
#
#   eval "$(scripts/rig.sh env)"    Podman and the test images

# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/lib/common.sh"
source "$repo/scripts/lib/containers.sh"

case ${1:-} in
env)
    need_podman
    need_base_image
    export HH_TEST_IMAGE=$base_image HH_TEST_BUSYBOX_IMAGE=$busybox_image
    for name in CONTAINERS_CONF HH_TEST_IMAGE HH_TEST_BUSYBOX_IMAGE HH_TEST_BINARY; do
        [[ -z ${!name:-} ]] || print_export "$name"
    done
    ;;
*) usage ;;
esac
