#!/bin/bash
# usage: tests/guest/fetch-debs.sh ARCHITECTURE FOLDER PACKAGE...
# Unpacks packages of any architecture, without their dependencies, into FOLDER/root. It uses the
# host's apt sources, which must carry that architecture, but keeps all of apt's state in
# FOLDER/apt and needs no root. A package that is already there is not fetched again.
set -euo pipefail

if (($# < 3)); then
    echo "usage: $0 ARCHITECTURE FOLDER PACKAGE..." >&2
    exit 2
fi
architecture=$1
mkdir -p "$2"/{root,unpacked,apt/lists/partial,apt/cache}
cd "$2"

missing=()
for package in "${@:3}"; do
    [[ -e unpacked/${package}_$architecture ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

touch apt/status
# The host's hooks would clean or rebuild the host's own caches.
printf '#clear %s;\n' APT::Update::{Pre-Invoke,Post-Invoke,Post-Invoke-Success} >apt/no-hooks.conf
apt_get=(apt-get -qq -c "$PWD/apt/no-hooks.conf" -o "APT::Sandbox::User=$(id -un)"
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::State::status=$PWD/apt/status"
    -o "Dir::Cache=$PWD/apt/cache" -o Acquire::Languages=none)
# One broken source fails the update, though the others may have all that is needed.
"${apt_get[@]}" update || true

rm -f ./*.deb
if ! "${apt_get[@]}" download "${missing[@]}"; then
    echo "$0: cannot fetch for $architecture from this host's apt sources: ${missing[*]}" >&2
    exit 1
fi
for archive in ./*.deb; do
    dpkg-deb --extract "$archive" root
    rm "$archive"
done
for package in "${missing[@]}"; do
    touch "unpacked/${package}_$architecture"
done
