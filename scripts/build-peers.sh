#!/bin/bash
# usage: scripts/build-peers.sh [tbb|ck|nsync|java|rust|go]...
# Gets and builds every peer that this machine can have, or those named, in $STEALBENCH_PEERS or
# else build-peers/. With SETUP=no it installs nothing. A peer whose tools cannot be had is left
# out; one that has them and does not compile makes the exit status 1.
# shellcheck disable=SC2317 # the functions are called by name
set -uo pipefail

root=$(realpath "$(dirname "$0")/..")
folder=$(realpath -m "${STEALBENCH_PEERS:-$root/build-peers}")
sources=$root/workloads/peers
readonly unavailable=3

has() {
    command -v "$1" >/dev/null
}

may_install() {
    [[ ${SETUP:-yes} == yes ]]
}

apt_install() {
    may_install && "$root/scripts/install-deps.sh" "$1"
}

# usage: conda_install SUBFOLDER PACKAGE
conda_install() {
    may_install && has micromamba &&
        micromamba create -q -y -p "$folder/$1" --override-channels -c conda-forge "$2"
}

# The next build of stealbench finds it.
build_tbb() {
    "${CXX:-c++}" -E -x c++ - <<<'#include <oneapi/tbb/version.h>' &>/dev/null ||
        apt_install tbb || return "$unavailable"
}

build_ck() {
    pkg-config --exists ck || apt_install ck || return "$unavailable"
}

build_nsync() {
    "${CC:-cc}" -E - <<<'#include <nsync_mu.h>' &>/dev/null ||
        apt_install nsync || return "$unavailable"
}

# A peer that is a program has its own script, which defines build_FOLDER.
known=(tbb ck nsync)
for script in "$sources"/*/build.sh; do
    # shellcheck source=/dev/null
    source "$script"
    known+=("$(basename "$(dirname "$script")")")
done

peers=("$@")
(($#)) || peers=("${known[@]}")
for peer in "${peers[@]}"; do
    if ! declare -F "build_$peer" >/dev/null; then
        echo "unknown peer '$peer'; the peers are: ${known[*]}" >&2
        exit 2
    fi
done

mkdir -p "$folder" || exit
status=0 summary=()
for peer in "${peers[@]}"; do
    "build_$peer"
    case $? in
        0) summary+=("$peer: ready") ;;
        "$unavailable") summary+=("$peer: not available here, so its trials will be skipped") ;;
        *) summary+=("$peer: failed to build") status=1 ;;
    esac
done
printf '%s\n' "${summary[@]}"
exit "$status"
