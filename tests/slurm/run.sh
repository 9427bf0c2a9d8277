#!/bin/bash
# usage: tests/slurm/run.sh PROGRAM
# Tries scripts/slurm-study.sh on a real one-node Slurm. The daemons live in namespaces of their
# own: they see no network but loopback, and end with this script.
set -euo pipefail

if (($$ != 1)); then
    as_root=()
    ((EUID == 0)) || as_root=(sudo -n)
    exec "${as_root[@]}" timeout --signal=KILL 300 unshare --net --uts --pid --mount-proc \
        --kill-child "$0" "$(realpath "${1:?usage: $0 PROGRAM}")"
fi

script=$(realpath "$(dirname "$0")/../../scripts/slurm-study.sh")
work=$(mktemp -d)
cd "$work"
chmod 755 . # munged wants its socket within everyone's reach
export STEALBENCH=$1 SLURM_CONF=$work/slurm.conf PATH=$PATH:/usr/sbin PYTHONDONTWRITEBYTECODE=1

finish() {
    local status=$?
    ((status == 0)) || tail -n 20 ./*.log ./*.out >&2 || true
    jobs -p | xargs -r kill 2>/dev/null || true
    wait
    rm -rf "$work"
}
trap finish EXIT

fail() {
    echo "slurm: $*" >&2
    exit 1
}

await() {
    local deadline=$((SECONDS + 120))
    until "$@" 2>/dev/null; do
        ((SECONDS < deadline)) || fail "waited in vain for: $*"
        sleep 0.1
    done
}

node_is_idle() { [[ $(sinfo --noheader --format=%t) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader || echo unknown) ]]; }
has_a_row() { (($(wc -l <"$1") > 1)); }
has_state() { grep -q "\"state\": \"$1\"" "out/shard-$2/study.json"; }

start_slurm() {
    hostname localhost
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, getaddrinfo finds no IPv4 for Slurm
    mkdir state spool
    mungekey --create --keyfile=munge.key
    cat >slurm.conf <<END
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=1
PartitionName=all Nodes=localhost Default=YES
END
    (($(slurmd -V | grep -o '[0-9]\+' | head -n 1) < 23)) || echo CgroupPlugin=disabled >cgroup.conf
    munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" \
        --pid-file="$work/munged.pid" --seed-file="$work/munged.seed" &>munged.log &
    await test -S munge.socket
    slurmctld -D &>slurmctld.log &
    slurmd -D &>slurmd.log &
    await node_is_idle
}

cat >"my question.ini" <<END
[experiment]
workload = lock
impl = mutex, pthread
reps = 6
[to-be-cancelled]
duration = 400ms
[two-ms]
duration = 2ms
[one-ms]
duration = 1ms
END

start_slurm

job=$(sbatch --parsable --array=1-2 "$script" out "my question.ini")
await has_a_row "out/shard-1/my question.csv"
scancel "${job}_1"
await queue_is_empty
has_state interrupted 1 || fail "scancel did not interrupt shard 1"
has_state complete 2 || fail "shard 2 is not complete"
cp "out/shard-1/my question.csv" before.csv

SHARDS=2 sbatch --quiet --array=1 --nodelist=localhost "$script" out "my question.ini"
await queue_is_empty
has_state complete 1 || fail "shard 1 was not resumed"
cmp --bytes="$(wc -c <before.csv)" before.csv "out/shard-1/my question.csv"
rows=$(cat out/shard-*/*.csv | grep -c ',ok,')
((rows == 3 * 3 * 6)) || fail "the shards have $rows rows"

"$STEALBENCH" report out/shard-* --out merged >report.log
for name in to-be-cancelled two-ms one-ms; do
    grep -qw "$name" merged/questions/*.md || fail "the merged report lacks [$name]"
done
echo "slurm: $(slurmd -V) ran, cancelled and resumed a job array"
