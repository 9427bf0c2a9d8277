# shellcheck shell=bash
# shellcheck disable=SC2154 # scripts/build-peers.sh sets the variables, and then reads this file
# Gets the tools of the Go peer, and builds it in $folder.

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
        echo "The Go peer needs Go 1.19 or later: put it on PATH, or install micromamba." >&2
        return "$unavailable"
    }
    rm -f "$folder/go-peer"
    (cd "$sources/go" && CGO_ENABLED=0 GOCACHE=$folder/go-cache "$go" build -o "$folder/go-peer" ./*.go) ||
        return 1
}
