#!/usr/bin/env bash
# Prepares the real parts that tests run against, for running a few of them by hand.
#
#   eval "$(scripts/dev/rig.sh env)"             Podman and the test images
#   eval "$(scripts/dev/rig.sh guest)"           a virtual machine with Debian 12's kernel, for the tests in kernel::
#   eval "$(scripts/dev/rig.sh ollama [MODEL])"  starts an Ollama of your own, on a free loopback port, with
#                                                MODEL: 135M (the default) or 1.7B for SmolLM2, 3B for
#                                                SmolLM3, or granite for Granite 3.3 2B.
#                                                `kill $HH_TEST_OLLAMA_PID` stops it.
#   eval "$(scripts/dev/rig.sh llama)"           the same for llama.cpp's server, with 135M.
#                                                `kill $HH_TEST_LLAMA_PID` stops it.

# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../lib/common.sh"
source "$repo/scripts/lib/containers.sh"
source "$repo/scripts/lib/python.sh"
source "$repo/scripts/lib/ollama.sh"
source "$repo/scripts/dev/lib/engines.sh"
source "$repo/scripts/dev/lib/guest.sh"
source "$repo/scripts/dev/lib/llama.sh"
source "$repo/scripts/dev/lib/models.sh"

case ${1:-} in
env)
    need_test_images
    need_admin_image
    print_exports CONTAINERS_CONF HH_TEST_IMAGE HH_TEST_ADMIN_IMAGE HH_TEST_BUSYBOX_IMAGE HH_TEST_BINARY
    ;;
guest)
    need_guest "$(uname -m)"
    print_exports HH_TEST_GUEST
    ;;
ollama)
    [[ ${2:-135M} =~ ^(135M|1\.7B|3B|granite)$ ]] || die "no model '$2': say 135M, 1.7B, 3B or granite"
    trap stop_ollama EXIT
    start_test_ollama "${2:-135M}"
    trap - EXIT
    export HH_TEST_OLLAMA_PID=$ollama_pid
    print_exports OLLAMA_HOST HH_TEST_OLLAMA HH_TEST_OLLAMA_PID HH_TEST_MODEL HH_TEST_TOOLS_MODEL
    ;;
llama)
    trap stop_llama_server EXIT
    start_test_llama_server
    trap - EXIT
    export HH_TEST_LLAMA_PID=$llama_pid
    print_exports HH_TEST_LLAMA_SERVER HH_TEST_LLAMA_PID
    ;;
-h | --help) usage ;;
*) usage >&2 && exit 2 ;;
esac
