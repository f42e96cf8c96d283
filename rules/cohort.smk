rule draw_phantoms:
    """Draws a synthetic data set in a real one's layout."""
    output:
        record="results/raw/phantoms/{name}-{fingerprint}/provenance.json",
    log:
        "results/logs/draw_phantoms/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact(
            "{dataset}",
            settings=["format=data.format", "phantoms=data.phantoms", "seed=data.seed"],
            only_if="data.phantoms",
        ),
    shell:
        launch("workflow/scripts/draw_phantoms.py")


rule build_cohort:
    """Reads raw files into cases. Each later stage depends on the part of them that it names."""
    input:
        raw=made_by("draw_phantoms or download_openi", "record"),
    output:
        cases="results/cases/{name}-{fingerprint}/cases.parquet",
        flow="results/cases/{name}-{fingerprint}/flow.csv",
    log:
        "results/logs/build_cohort/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: 16
    params:
        artefact(
            "{dataset}",
            settings=["dataset=raw.entry", "raw_files=raw.digest", "results_folder=raw.results", "**other_split"],
        ),
    shell:
        launch("workflow/scripts/build_cohort.py")
