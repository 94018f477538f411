#!/usr/bin/env bash
#SBATCH --job-name=bassline
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=0
#SBATCH --time=48:00:00
#SBATCH --requeue
#
# From a checkout that all nodes share, after `make install`:
#   sbatch cluster/slurm.sh experiments/bass/table5.yaml storage=/shared/runs
# A job that is requeued or submitted again goes on from its last checkpoint.
set -euo pipefail

export PATH=$PWD/.venv/bin:$PATH
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_USAGE_STATS_ENABLED=0

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=$((20000 + SLURM_JOB_ID % 10000))
sizes=(--num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}")

srun --nodes=1 --ntasks=1 --nodelist="${nodes[0]}" \
    cluster/private.sh ray start --head --block --port="$port" "${sizes[@]}" &
for node in "${nodes[@]:1}"; do
    srun --nodes=1 --ntasks=1 --nodelist="$node" \
        ray start --block --address="${nodes[0]}:$port" "${sizes[@]}" &
done

# This script runs on the first node. bassline sizes its stages to the nodes that have joined.
export RAY_ADDRESS=${nodes[0]}:$port
count='import ray, sys; ray.init(); sys.exit(len(ray.nodes()) < int(sys.argv[1]))'
until python -c "$count" "${#nodes[@]}"; do
    if ((SECONDS > 600)); then
        echo "Not all ${#nodes[@]} nodes joined within ten minutes." >&2
        exit 1
    fi
    sleep 5
done

bassline run "$@"
