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
            settings=["format=data.format", "phantoms=data.phantoms", "seed=data.seed", "**follow_ups"],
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
            settings=[
                "dataset=raw.entry",
                "raw_files=raw.digest",
                "results_folder=raw.results",
                "**other_split",
                "**given_split",
            ],
        ),
    shell:
        launch("workflow/scripts/build_cohort.py")


rule withhold_scored:
    """Takes the scored people out of an archive that is another data set, so that nothing is fitted on them."""
    input:
        archive=whole_cohort(part="all"),
        scored=whole_cohort(of="own", part="no-text"),
    output:
        cases="results/archives/{name}-{fingerprint}/cases.parquet",
    log:
        "results/logs/withhold_scored/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    params:
        artefact("{dataset}.without-{own.dataset}", settings=["queries"], only_if="withholds_scored"),
    shell:
        launch("workflow/scripts/withhold_scored.py")


rule list_splits:
    """Lists each case's split as an experiment uses it, for each seed of a sweep."""
    input:
        cohort=whole_cohort(of="variants", part="no-text"),
    output:
        table="results/splits-used/{name}-{fingerprint}/splits.csv",
    log:
        "results/logs/list_splits/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("{experiment}", settings=["name=experiment", "points=split_points"]),
    shell:
        launch("workflow/scripts/list_splits.py")
