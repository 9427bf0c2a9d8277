# shellcheck shell=bash
# shellcheck disable=SC2154 # scripts/build-peers.sh sets the variables, and then reads this file
# Gets the tools of the Rust peer, and builds it in $folder.

debian_crates=/usr/share/cargo/registry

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
