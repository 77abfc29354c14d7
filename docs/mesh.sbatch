#!/bin/bash
# Tests the hosts of a job against each other, and names what is at fault:
#
#     sbatch --nodes 64 mesh.sbatch [TOPOLOGY]
#
# TOPOLOGY is a cabling plan or a topology.conf. On InfiniBand, give a snapshot from 'fabscope topo --save'.
#SBATCH --job-name=fabscope-mesh
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --time=30
set -u

results=mesh-$SLURM_JOB_ID.jsonl
options=(--device "${DEVICE:-mlx5_0}" --save "$results")
if (($#)); then options+=(--fabric "$1"); fi
if ((SLURM_JOB_NUM_NODES > 200)); then options+=(--cover); fi

# 'srun --mpi=list' shows the choices; take the one that your MPI was built for. srun's status is left
# aside, since the job's is that of check. Slurm 22.05 and 23.02 do not pass --cpus-per-task on to srun.
srun --mpi=pmix --ntasks-per-node=1 --cpus-per-task="${SLURM_CPUS_PER_TASK:-2}" \
    fabscope mesh "${options[@]}" >/dev/null
fabscope check "$results" "${@:1:1}"
