# shellcheck shell=dash
# shellcheck disable=SC2086 # $short is several words
# What the x86 guest runs, through init.sh. test_x86.py judges it.

cpu=/sys/devices/system/cpu
control=$cpu/smt/control

state() {
    echo "$(cat $control) $(cat $cpu/online)"
}

# A step that also leaves the state of SMT `before` and `after` it, and the kernel's `log`.
watched() {
    mkdir "/out/$1"
    state >"/out/$1/before"
    dmesg -c >/dev/null
    step "$@"
    state >after
    dmesg >log
}

# Succeeds once the command does, and gives up after a minute.
await() {
    for _ in $(seq 600); do
        "$@" && return
        usleep 100000
    done
    return 1
}

# Only a trial has a pool's workers. The probe, which runs earlier, has threads too.
in_trial() {
    for process in $(pidof stealbench); do
        grep -qsx sb-worker "/proc/$process/task"/*/comm && return
    done
    return 1
}

is_gone() {
    ! pidof stealbench >/dev/null
}

cat >/tmp/long.ini <<END
workload = trickle
duration = 100s
placement = smt-off
END
printf '%s\n' 'workload = loop' 'turns = 1000' 'placement = cores, smt-off' >/tmp/short.ini
short="stealbench study /tmp/short.ini --reps 1 --timeout 2min --out run --no-report"

# usage: during_trial COMMAND...
# Runs it inside a trial of long.ini. The study is in the foreground, where SIGINT is not ignored,
# and leads a process group, whose number is in the file `pid`.
during_trial() {
    (await in_trial && state >during && "$@") &
    # shellcheck disable=SC2016 # the inner shell expands it
    setsid sh -c 'echo $$ >pid; exec stealbench study /tmp/long.ini --toggle-smt --out run'
    local status=$?
    state >at-exit
    wait
    await is_gone
    return $status
}

signal_group() {
    kill "-$1" "-$(cat pid)"
}

start_second() {
    stealbench study smt --toggle-smt --out second 2>second-stderr
    signal_group TERM
}

watched toggled stealbench study smt --toggle-smt --profile smoke --reps 2 --timeout 2min \
    --out run --no-report
watched plain stealbench study smt --profile smoke --reps 1 --timeout 2min --out run --no-report
watched dry-run as_user stealbench study smt --toggle-smt --dry-run
watched unasked $short
watched unprivileged as_user "$short" --toggle-smt
watched no-siblings taskset -c 0,2 $short --toggle-smt
watched lost-cpu $short --toggle-smt --cpus 1-3

for signal in INT TERM HUP KILL; do
    watched $signal during_trial signal_group $signal
done
watched second during_trial start_second
watched timeout stealbench study /tmp/long.ini --toggle-smt --reps 1 --timeout 300ms --out run \
    --no-report

# Room for a run of one repetition and a little more, which the rows then outgrow.
mkdir /small
(cd /tmp && $short --toggle-smt >/dev/null 2>&1)
mount -t tmpfs -o "size=$(($(du -sk /tmp/run | cut -f 1) + 8))k" tmpfs /small
watched disk-full stealbench study /tmp/short.ini --toggle-smt --reps 100 --out /small/run

echo 0 >$cpu/cpu3/online
watched cpu-offline $short --toggle-smt
echo 1 >$cpu/cpu3/online

mount -o remount,ro /sys
watched read-only $short --toggle-smt
mount -o remount,rw /sys

echo off >$control
watched from-off $short --toggle-smt
watched from-off-named-cpus $short --toggle-smt --cpus 0-3
watched from-off-dry-run as_user stealbench study smt --toggle-smt --dry-run
watched from-off-misspelt stealbench study smtt --toggle-smt
watched from-off-misspelt-key stealbench run loop trns=1 --toggle-smt
sed -i s/smt-off/siblings/ /tmp/long.ini
watched from-off-KILL during_trial signal_group KILL
echo on >$control

# Neither of these can be undone.
mkdir /cpusets
mount -t cgroup -o cpuset cgroup /cpusets
mkdir /cpusets/other
watched old-cpusets $short --toggle-smt
echo forceoff >$control
watched forced-off $short --toggle-smt
