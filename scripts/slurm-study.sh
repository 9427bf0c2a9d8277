#!/bin/bash
#SBATCH --job-name=stealbench
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --signal=B:TERM@30
#SBATCH --open-mode=append
#
# usage: sbatch --array=1-N slurm-study.sh DIR [ARGUMENT OF stealbench study]...
#
# Task K measures shard K of N into DIR/shard-K, alone on its node. Afterwards:
#     stealbench report DIR/shard-*
# A task that was stopped goes on where it was when it runs again on the same node:
#     SHARDS=N sbatch --array=K --nodelist=NODE slurm-study.sh DIR [the same arguments]...
#
# STEALBENCH  the program, if it is not on PATH
# SHARDS      N, if it is not the array's last index
set -euo pipefail

if [[ -z ${SLURM_ARRAY_TASK_ID-} || -z ${1-} || $1 == -* ]]; then
    echo "usage: sbatch --array=1-N slurm-study.sh DIR [ARGUMENT OF stealbench study]..." >&2
    exit 2
fi
folder=$1/shard-$SLURM_ARRAY_TASK_ID
shard=$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_MAX}
shift

# The run folder names no host, so the log does.
echo "Shard $shard runs on $SLURMD_NODENAME" >&2
# No srun: a job step may be bound to fewer CPUs than the node has.
exec "${STEALBENCH:-stealbench}" study --shard "$shard" --out "$folder" --resume --no-report "$@"
