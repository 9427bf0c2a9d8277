#!/bin/bash
# usage: tests/guest/run.sh BUILD_FOLDER [PYTEST_ARGUMENT]...
# Fetches two kernels, cross-builds the program, and runs the guest tests. BUILD_FOLDER holds the
# native program. Each guest's console and files are left in BUILD_FOLDER/guest/ARCHITECTURE/out.
set -euo pipefail
build=$(realpath "${1:?usage: $0 BUILD_FOLDER [PYTEST_ARGUMENT]...}")
guest=$build/guest
cd "$(dirname "$0")/../.."

if [[ $(uname -m) != x86_64 ]]; then
    echo "$0: needs an x86-64 host, whose own program the x86 guest runs" >&2
    exit 1
fi

# An apt pattern, because the names of kernels and shared libraries change with each release.
dependencies_of() {
    echo "?reverse-depends(?exact-name($1))"
}

libraries=(libudev1 libcap2 "$(dependencies_of libelf-dev)" zlib1g liblzma5 libbz2-1.0)
for package in libbenchmark-dev libhwloc-dev libpfm4-dev nettle-dev libdw-dev; do
    libraries+=("$package" "$(dependencies_of "$package")")
done
tests/guest/fetch-debs.sh amd64 "$guest/amd64" busybox-static \
    "$(dependencies_of linux-image-cloud-amd64)"
tests/guest/fetch-debs.sh arm64 "$guest/arm64" busybox-static \
    "$(dependencies_of linux-image-cloud-arm64)" "${libraries[@]}"

cmake -S . -B "$guest/arm64/build" --log-level=WARNING --no-warn-unused-cli \
    --toolchain tests/guest/aarch64.cmake -DSB_AARCH64_ROOT="$guest/arm64/root" \
    -DSB_TESTS=OFF -DSB_WERROR=ON
cmake --build "$guest/arm64/build" --parallel "${JOBS:-$(nproc)}" --target stealbench_program

STEALBENCH=$build/stealbench STEALBENCH_GUESTS=$guest \
    /usr/bin/python3 -B -m pytest -q -p no:cacheprovider tests/guest "${@:2}"
