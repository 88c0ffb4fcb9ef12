#!/usr/bin/env bash
# Trains on Slurm GPUs, with a process for each. Submit it from an environment that has
# jaxparse[cuda], with an --out that all the nodes share:
#
#   sbatch --nodes 2 --ntasks-per-node 4 --gpus-per-node 4 --time 8:00:00 \
#       scripts/launch_slurm.sh RECIPE --out runs/mine --data.train train.mrg
#
# SIGTERM comes two minutes before the time limit, and the run saves. A pre-empted job goes back
# in the queue and resumes; after the limit, submit the same command again.
#SBATCH --job-name=jaxparse
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=TERM@120
set -euo pipefail

exec srun --kill-on-bad-exit=0 jaxparse train "$@" --hosts auto
