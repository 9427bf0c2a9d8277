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
debian_crates=/usr/share/cargo/registry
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
    local tool
    may_install || return
    for tool in micromamba mamba conda; do
        has "$tool" && "$tool" create -q -y -p "$folder/$1" --override-channels -c conda-forge "$2" &&
            return
    done
    return 1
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

# Prints the bin folder of the first JDK that is new enough.
find_jdk() {
    local javac
    for javac in "${JAVA_HOME:+$JAVA_HOME/bin/javac}" "$(command -v javac)" \
        "$folder/jdk/lib/jvm/bin/javac" /usr/lib/jvm/*/bin/javac; do
        if [[ -x $javac && $("$javac" -version 2>&1) =~ javac\ ([0-9]+) ]] &&
            ((BASH_REMATCH[1] >= 21)); then
            dirname "$(realpath "$javac")"
            return
        fi
    done
    return 1
}

install_jdk() {
    local version
    conda_install jdk openjdk=25 && return
    for version in 25 21; do
        apt-cache show "openjdk-$version-jdk-headless" &>/dev/null && apt_install "jdk$version" && return
    done
    return 1
}

build_java() {
    local bin
    bin=$(find_jdk) || { install_jdk && bin=$(find_jdk); } || {
        echo "Java needs a JDK 21 or later: set JAVA_HOME, or install micromamba or conda." >&2
        return "$unavailable"
    }
    rm -f "$folder/java" "$folder"/stealbench/*.class
    "$bin/javac" -Xlint:all,-serial -d "$folder" "$sources"/java/*.java &&
        ln -s "$bin/java" "$folder/java"
}

# In a copy, because the lock file depends on where the crates come from.
cargo_in_copy() {
    (cd "$folder/rust" && SB_RUSTC=$(rustc --version | cut -d' ' -f1,2) cargo "$@")
}

compile_rust() {
    cargo_in_copy build --quiet --release --offline --target-dir target "$@" &&
        cp "$folder/rust/target/release/rust-peer" "$folder/"
}

build_rust() {
    has cargo || apt_install cargo || return "$unavailable"
    rm -rf "$folder/rust-peer" "$folder/rust/src" "$folder/rust/Cargo.lock"
    mkdir -p "$folder/rust" && cp -rp "$sources"/rust/{Cargo.toml,src} "$folder/rust/" || return
    local failure=$unavailable
    if CARGO_NET_RETRY=0 CARGO_HTTP_TIMEOUT=10 cargo_in_copy fetch --quiet; then
        compile_rust && return
        failure=1
    fi
    echo "Trying the crates that the system packages." >&2
    { compgen -G "$debian_crates/rayon-[0-9]*" && compgen -G "$debian_crates/parking_lot-[0-9]*"; } \
        >/dev/null || apt_install crates || return "$failure"
    rm -f "$folder/rust/Cargo.lock"
    compile_rust --config 'source.crates-io.replace-with="system"' \
        --config "source.system.directory=\"$debian_crates\"" || return 1
}

# Prints the first Go that is new enough.
find_go() {
    local go
    for go in "$(command -v go)" /usr/local/go/bin/go "$folder/go/bin/go" /usr/bin/go; do
        if [[ -x $go && $("$go" version 2>&1) =~ go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 19)); then
            echo "$go"
            return
        fi
    done
    return 1
}

build_go() {
    local go
    go=$(find_go) || { { conda_install go go-nocgo || apt_install go; } >&2 && go=$(find_go); } || {
        echo "The Go peer needs Go 1.19 or later: put it on PATH, or install micromamba or conda." >&2
        return "$unavailable"
    }
    rm -f "$folder/go-peer"
    (cd "$sources/go" && CGO_ENABLED=0 GOCACHE=$folder/go-cache "$go" build -o "$folder/go-peer" ./*.go) ||
        return 1
}

peers=("$@")
(($#)) || peers=(tbb ck nsync java rust go)
for peer in "${peers[@]}"; do
    if ! declare -F "build_$peer" >/dev/null; then
        echo "unknown peer '$peer'; the peers are: tbb ck nsync java rust go" >&2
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
