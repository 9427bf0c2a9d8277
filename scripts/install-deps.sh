#!/bin/bash
# Installs the packages that a job lacks, through apt. On a terminal it asks first.
# The names hold for Debian 12 and 13 and for Ubuntu 22.04 and 24.04; those of CI for Debian.
set -euo pipefail

build=(gcc g++ make cmake ninja-build pkg-config libbenchmark-dev libhwloc-dev libpfm4-dev
       nettle-dev libdw-dev)
bench=("${build[@]}" python3 python3-pandas python3-scipy python3-matplotlib python3-markdown
       python3-jinja2)
test=("${bench[@]}" libcmocka-dev python3-pytest libbenchmark-tools)
lint=("${test[@]}" clang-format clang-tidy flake8 mypy shellcheck)
guest=("${test[@]}" qemu-system-arm qemu-system-x86 cpio g++-aarch64-linux-gnu)
ci=("${lint[@]}" clang libclang-rt-dev gdb spin valgrind strace git dpkg-dev file groff-base
    libtbb-dev libomp-dev libck-dev libnsync-dev memcached pigz zstd sysbench)
full=("${ci[@]}" "${guest[@]}" qemu-user slurmctld slurmd slurm-client munge iproute2)

case "$#:${1-}" in
    1:build) wanted=("${build[@]}") ;;
    1:bench) wanted=("${bench[@]}") ;;
    1:test) wanted=("${test[@]}") ;;
    1:lint) wanted=("${lint[@]}") ;;
    1:guest) wanted=("${guest[@]}") ;;
    1:ci) wanted=("${ci[@]}") ;;
    1:full) wanted=("${full[@]}") ;;
    # For build-peers.sh, which asks for each only if the machine has no other.
    1:tbb) wanted=(libtbb-dev) ;;
    1:ck) wanted=(libck-dev) ;;
    1:nsync) wanted=(libnsync-dev) ;;
    1:jdk21 | 1:jdk25) wanted=("openjdk-${1#jdk}-jdk-headless") ;;
    1:go) wanted=(golang-go) ;;
    1:cargo) wanted=(cargo) ;;
    1:crates) wanted=(librust-rayon-dev librust-parking-lot-dev) ;;
    *)
        echo "usage: $0 build|bench|test|lint|guest|ci|full" >&2
        exit 2
        ;;
esac

has() {
    command -v "$1" >/dev/null
}

# It fails for a package that it has never seen, and still lists the others.
states=$'\n'$(dpkg-query --show --showformat="\${db:Status-Status} \${Package}\n" "${wanted[@]}" \
    2>/dev/null || true)$'\n'
missing=()
for package in "${wanted[@]}"; do
    [[ $states == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

# usage: give_up CAUSE [FURTHER_ADVICE]
give_up() {
    {
        echo "$1. Install these packages, or your system's equivalents:"
        echo "    ${missing[*]}"
        echo "Then run make again. Add SETUP=no if they did not come from apt."
        (($# < 2)) || echo "$2"
    } >&2
    exit 1
}

if ! has apt-get; then
    give_up "This system has no apt" \
        'These commands should install what "make bench" needs elsewhere. They are untried.
    dnf install gcc gcc-c++ make cmake ninja-build pkgconf google-benchmark-devel hwloc-devel \
        libpfm-devel nettle-devel elfutils-devel \
        python3-{pandas,scipy,matplotlib,markdown,jinja2}
    pacman -S gcc make cmake ninja pkgconf benchmark hwloc libpfm nettle libelf \
        python-{pandas,scipy,matplotlib,markdown,jinja}
    zypper install gcc gcc-c++ make cmake ninja pkgconf benchmark-devel hwloc-devel libpfm-devel \
        libnettle-devel libdw-devel python3-{pandas,scipy,matplotlib,Markdown,Jinja2}'
fi

as_root=()
if [[ $(id -u) != 0 ]]; then
    has sudo || give_up "Installing needs root, and there is no sudo"
    as_root=(sudo)
    [[ -t 0 ]] || as_root+=(-n) # nobody is there to type a password
fi

echo "Missing packages: ${missing[*]}" >&2
if [[ -t 0 ]]; then
    read -r -p "Install them with apt-get? [Y/n] " answer || answer=no
    [[ ${answer,,} =~ ^(y|yes|)$ ]] || give_up "Nothing was installed"
fi
"${as_root[@]}" true || give_up "Installing needs root, and sudo refused"

apt_get=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120)
# One broken source fails the update, though the others may have all that is needed.
"${apt_get[@]}" update || true
"${apt_get[@]}" install -y --no-install-recommends "${missing[@]}" || give_up "apt-get failed"
