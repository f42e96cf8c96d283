"""The adapter: every line that knows Snakemake or its SLURM plugin."""
