# Snakemake reads this by itself on every run, also beside another profile.

# Fingerprints decide what reruns, and inputs are marked ancient, so this leaves only "is the output there?".
rerun-triggers: mtime
# The driver and each job hold locks that die with them. Snakemake's own outlives a killed run.
nolock: true
# A marker is written only after its artefact is whole, so there is nothing incomplete to look for.
ignore-incomplete: true
# For the same reason there is nothing to clear up, and a job that is killed just after its work must keep it.
keep-incomplete: true
scheduler: greedy
