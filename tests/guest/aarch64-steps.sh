# shellcheck shell=dash
# What the aarch64 guest runs, through init.sh. test_aarch64.py judges it.

paranoid=/proc/sys/kernel/perf_event_paranoid
step siblings cat /sys/devices/system/cpu/cpu[0-3]/topology/thread_siblings_list
step smt stealbench study smt --profile smoke --reps 3 --out run --no-report
step taskset taskset -c 1-3 stealbench run bottleneck kind=compute threads=2 \
    placement=cores,siblings --profile smoke --reps 1 --csv
step doctor stealbench doctor --json --events L1D_CACHE_REFILL

step loop stealbench run loop turns=2e7 on=main,worker,spare,thread --reps 1 --csv
step zero stealbench run loop turns=1e6 --events L1D_CACHE_REFILL --reps 1 --csv
step modes stealbench run loop turns=2e7 --events INST_RETIRED:u,INST_RETIRED:k,r08 --reps 1 --csv

# With cycles and instructions, twelve events for the PMU's seven counters.
many=
for event in INST_RETIRED CPU_CYCLES; do
    many=$many,$event,$event:u,$event:u:k,arm_ac57::$event,arm_ac57::$event:u
done
step multiplexed stealbench run loop turns=1e8 on=worker --events "${many#,}" --reps 1 --csv
step starved stealbench run loop turns=1000 --events "${many#,}" --reps 3 --csv
step no-switch stealbench study smt --toggle-smt

# The kernel takes the counters from a program that its user cannot read.
mkdir /tmp/unreadable
cp /bin/busybox /tmp/unreadable/sh
chmod 755 /tmp/unreadable
chmod 711 /tmp/unreadable/sh
chmod 1777 /tmp
# shellcheck disable=SC2016 # the measured shell expands it
echo 'i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done' >/tmp/count.sh
chmod 644 /tmp/count.sh
echo 1 >$paranoid
step program as_user stealbench run command --reps 1 --csv -- sh /tmp/count.sh
step unreadable as_user stealbench run command --reps 1 --csv -- /tmp/unreadable/sh /tmp/count.sh

for level in 1 2 3; do
    echo $level >$paranoid
    step paranoid-$level as_user stealbench run loop turns=2e7 on=worker --reps 1 --out run \
        --no-report --events INST_RETIRED:k
    step doctor-$level as_user stealbench doctor
done
