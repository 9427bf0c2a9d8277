#!/bin/bash
# usage: scripts/lint.sh BUILD_FOLDER [FILE]...
# Runs every linter, over the given files or the whole tree. The folder needs only be configured.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=${1:?usage: scripts/lint.sh BUILD_FOLDER [FILE]...}
shift

files=("$@")
((${#files[@]})) || mapfile -t files < <(
    find . \( -path ./.git -o -path ./build -o -path './build-*' -o -path ./results \
        -o -path "./$build" \) -prune -o -type f -printf '%P\n' | sort)

matching() {
    printf '%s\n' "${files[@]}" | grep -E "$1"
}

# A peer whose library is missing is not compiled, and cannot be analysed.
compiled() {
    local file
    matching '\.(c|cc)$' | while read -r file; do
        ! grep -qF "/$file\"" "$build/compile_commands.json" || echo "$file"
    done
}

failed=()
# usage: check NAME XARGS_ARGUMENT... < files
check() {
    echo "== $1"
    xargs --no-run-if-empty --delimiter='\n' "${@:2}" 2>&1 | sed -E '/^[0-9]+ warnings? generated/d' ||
        failed+=("$1")
}

check clang-format clang-format --dry-run --Werror < <(matching '\.(c|cc|h|java)$')
! command -v rustfmt >/dev/null || check rustfmt rustfmt --check --edition 2021 < <(matching '\.rs$')
# The user's own Go, or the one that `make peers` fetched.
PATH=$PATH:${STEALBENCH_PEERS:-$PWD/build-peers}/go/bin
if command -v go >/dev/null && matching '\.go$' >/dev/null; then
    # shellcheck disable=SC2016 # the inner shell expands it
    check gofmt sh -c '! gofmt -d "$@" 2>&1 | grep ""' gofmt < <(matching '\.go$')
    check go-vet go vet < <(printf '%s\n' workloads/peers/go/*.go)
fi
check shellcheck shellcheck < <(matching '\.sh$|^\.ci/run$')
# apt's own, which see the packages that apt installed.
check flake8 /usr/bin/python3 -m flake8 < <(matching '\.py$')
check mypy /usr/bin/python3 -m mypy --cache-dir "$build/mypy" < <(matching '^scripts/.*\.py$')
check clang-tidy -n 1 -P "$(nproc)" clang-tidy --quiet -p "$build" \
    --extra-arg=-Wno-unknown-warning-option < <(compiled)

if ((${#failed[@]})); then
    echo "failed: ${failed[*]}" >&2
    exit 1
fi
