#!/bin/bash
# usage: tests/models/check.sh [MODEL.pml]...
# Checks Spin models, by default all in this folder. A model must hold in a complete search, and
# must fail with each macro BUG_* that it mentions defined.
set -euo pipefail
shopt -s inherit_errexit

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# usage: search MODEL OPTIMISATION [-DMACRO]
search() {
    cp "$1" "$scratch/model.pml"
    cd "$scratch"
    spin "${@:3}" -a model.pml >&2
    cc "$2" -w -DSAFETY -DNOFAIR -DMEMLIM=2048 -o pan pan.c
    timeout 120 ./pan -n -w22
}

# usage: fail MESSAGE OUTPUT
fail() {
    printf '%s\n%s\n' "$2" "$1" >&2
    exit 1
}

(($#)) || set -- "$(dirname "$0")"/*.pml
for model in "$@"; do
    name=$(basename "$model")
    output=$(search "$model" -O1)
    [[ $output == *"errors: 0"* ]] || fail "$name does not hold" "$output"
    if grep -qE 'Search not completed|depth too small' <<<"$output"; then
        fail "$name was not searched to the end" "$output"
    fi
    echo "$name holds in $(awk '/states, stored/ { print $1 }' <<<"$output") states"

    bugs=$(grep -oE '\bBUG_[A-Z_]+' "$model" | sort -u) || fail "$name has no planted bug" ""
    for bug in $bugs; do
        output=$(search "$model" -O0 "-D$bug")
        finding=$(grep -m1 -oE '^pan:1: (assertion violated|invalid end state)' <<<"$output") ||
            fail "$name does not notice $bug" "$output"
        echo "$name with $bug:${finding#pan:1:}"
    done
done
