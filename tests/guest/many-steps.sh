# shellcheck shell=dash
# What the guest with 32 CPUs runs, through init.sh. test_many.py judges it.

ip link set lo up

step doctor stealbench doctor --json
step memory stealbench run sum n=100000 threads=4 placement=one-l3,spread-sockets \
    memory=bind,interleave --profile smoke --reps 1 --timeout 2min --csv

for test in /bin/*_test; do
    step "${test#/bin/}" timeout 300 "$test"
done

step smoke stealbench study --profile smoke --reps 1 --timeout 2min --no-counters --out run \
    --no-report
