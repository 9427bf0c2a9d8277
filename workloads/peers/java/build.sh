# shellcheck shell=bash
# shellcheck disable=SC2154 # scripts/build-peers.sh sets the variables, and then reads this file
# Gets the tools of the Java peer, and builds it in $folder.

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
        echo "Java needs a JDK 21 or later: set JAVA_HOME, or install micromamba." >&2
        return "$unavailable"
    }
    rm -f "$folder/java" "$folder"/stealbench/*.class
    "$bin/javac" -Xlint:all,-serial -d "$folder" "$sources"/java/*.java &&
        ln -s "$bin/java" "$folder/java"
}
