#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process: runs /steps.sh, prints /out as an archive, and stops the machine.

# The steps change kernel settings, which must never be a real machine's.
if [ $$ != 1 ]; then
    echo "$0 runs only as a guest's init" >&2
    exit 2
fi

/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /etc /tmp /out
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
printf '%s\n' root:x:0:0::/:/bin/sh user:x:1000:1000::/:/bin/sh >/etc/passwd
chmod -R a+rX /bin /etc /lib* /share
chmod 755 /

# usage: step NAME COMMAND...
# Runs it in /out/NAME, and leaves `stdout`, `stderr` and `status` there.
step() {
    echo "step $1"
    mkdir -p "/out/$1" && chmod 777 "/out/$1" && cd "/out/$1" || return
    shift
    "$@" >stdout 2>stderr
    echo $? >status
}

as_user() {
    su user -c "$*"
}

# shellcheck source=/dev/null
. /steps.sh

dmesg -n 1
echo "BEGIN FILES"
tar -cz -C /out . | base64
echo "END FILES"
stty sane # returns once the console has sent everything
reboot -f
