rule check_references:
    """Refuses the metrics that cannot score these reports or cannot run here, before anything costly runs."""
    input:
        cohort=cohort(part="all"),
    output:
        record="results/scores/checks/{name}-{fingerprint}/provenance.json",
    log:
        "results/logs/check_references/{name}-{fingerprint}.log",
    priority: 1
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("{dataset}", settings=["needs", "**declared"]),
    shell:
        launch("workflow/scripts/check_references.py")


rule score_metric:
    """Scores each case with a metric that has a model or an environment: of one system if it is costly, else of all."""
    input:
        **metric_inputs(),
    output:
        numbers="results/scores/cases/{name}-{fingerprint}/numbers.npy",
    log:
        "results/logs/score_metric/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: model_threads
    resources:
        accelerator=1,
    params:
        artefact("{metric}.{scored_label}", settings=["scorer"], context=["metric"]),
    shell:
        launch("workflow/scripts/score_metric.py")


rule score_metric_on_gpu:
    """Does the same for a metric with `gpu`. It is a rule of its own so that a profile can give it one."""
    input:
        **metric_inputs(),
    output:
        numbers="results/scores/gpu-cases/{name}-{fingerprint}/numbers.npy",
    log:
        "results/logs/score_metric_on_gpu/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: model_threads
    resources:
        accelerator=1,
    params:
        artefact("{metric}.{scored_label}", settings=["scorer"], context=["metric"], only_if="scorer.gpu"),
    shell:
        launch("workflow/scripts/score_metric.py")


rule list_levels:
    """Gives each scored case its level of each subgroup, or refuses before anything costly runs."""
    input:
        cohort=cohort(),
    output:
        levels="results/scores/levels/{name}-{fingerprint}/levels.parquet",
    log:
        "results/logs/list_levels/{name}-{fingerprint}.log",
    priority: 1
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("{dataset}", settings=["cases", "subgroups=subgroup_cuts", "**declared"], only_if="subgroups"),
    shell:
        launch("workflow/scripts/list_levels.py")


rule score_systems:
    """Computes metrics, intervals and contrasts, and writes the tables."""
    input:
        systems=made_by("collect_systems", "order"),
        checked=made_by("check_references", "record", when="needs"),
        numbers=made_by("score_metric_on_gpu or score_metric", "numbers", of="metric_jobs"),
        levels=made_by("list_levels", "levels"),
    output:
        table="results/scores/tables/{name}-{fingerprint}/metrics.csv",
        contrasts="results/scores/tables/{name}-{fingerprint}/contrasts.csv",
    log:
        "results/logs/score_systems/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    params:
        artefact("{experiment}", settings=["scoring=for_tables", "synthetic", "about", "**declared", "**table_metrics"]),
    shell:
        launch("workflow/scripts/score_systems.py")
