#!/bin/sh
# Runs the driver itself as a job, for sites that end long processes on their login nodes:
#   likecase run fetch --preset paper-mimic
#   sbatch --account=... --partition=... slurm/driver.sbatch --profile slurm --preset paper-mimic
#SBATCH --job-name=likecase
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=1-0
#SBATCH --requeue
#SBATCH --open-mode=append
exec likecase run "$@"
