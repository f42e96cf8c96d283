#!/bin/sh
# Runs the driver itself as a job, for sites that end long processes on their login nodes:
#   likecase run fetch --preset paper-mimic
#   sbatch --account=... --partition=... slurm/driver.sbatch --profile slurm --preset paper-mimic
# Any --time of a quarter of an hour or more will do: the driver requeues itself until the run has ended.
#SBATCH --job-name=likecase
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# The driver is killed outright, since it would otherwise wait for its jobs or cancel them. The next one adopts them.
trap 'kill -KILL $!; echo "The driver is near its time limit, and requeues itself."; scontrol requeue "$SLURM_JOB_ID"' USR1
trap 'kill -KILL $!' TERM
likecase run "$@" &
wait $!
