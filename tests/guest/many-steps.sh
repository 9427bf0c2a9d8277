# shellcheck shell=dash
# What the guest with 32 CPUs runs, through init.sh. test_many.py judges it.

ip link set lo up

step doctor stealbench doctor --json
step memory stealbench run sum n=100000 threads=4 placement=one-l3,spread-sockets \
    memory=bind,interleave --profile smoke --reps 1 --timeout 2min --csv

for test in /bin/*_test; do
    step "${test#/bin/}" timeout 300 "$test"
done

step crowd stealbench run uts tree=binomial q=0.12 threads=128 --profile smoke --reps 10 \
    --timeout 1min --csv

# A step for each experiment, so that the console shows how far it has come.
for file in /share/stealbench/experiments/*.ini; do
    name=$(basename "$file" .ini)
    # The CPUs take turns of 100 ms, so each bounce of a cache line would take that long.
    [ "$name" = core-to-core ] && continue
    step "smoke-$name" stealbench study "$name" --profile smoke --reps 1 --timeout 1min \
        --no-counters --out run --no-report
done
