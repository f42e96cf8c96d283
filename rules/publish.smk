# The fixed paths: copies of the artefacts that the config asks for now.


rule publish_cohort:
    """Copies a data set's cases and flow table to their fixed paths."""
    input:
        source=made_by("build_cohort", "cases"),
    output:
        cases="results/cohorts/{dataset}/cases.parquet",
        left_out="results/cohorts/{dataset}/left_out.csv",
        leaks="results/cohorts/{dataset}/leaks.json",
        flow=report("results/cohorts/{dataset}/flow.csv", category="Cohorts"),
    log:
        "results/logs/publish_cohort/{dataset}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("cohorts/{dataset}"),
    shell:
        launch("workflow/scripts/publish_results.py")


rule publish_generations:
    """Copies an experiment's drafts to their fixed paths."""
    input:
        source=made_by("collect_systems", "order"),
    output:
        order="results/generations/{experiment}/systems.json",
    log:
        "results/logs/publish_generations/{experiment}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("generations/{experiment}"),
    shell:
        launch("workflow/scripts/publish_results.py")


rule publish_metrics:
    """Copies an experiment's tables and plots to their fixed paths."""
    input:
        source=made_by("score_systems", "table"),
    output:
        table=report("results/metrics/{experiment}.csv", category="Tables"),
        markdown="results/metrics/{experiment}.md",
        latex="results/metrics/{experiment}.tex",
        contrasts=report("results/metrics/{experiment}/contrasts.csv", category="Tables"),
    log:
        "results/logs/publish_metrics/{experiment}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("metrics/{experiment}"),
    shell:
        launch("workflow/scripts/publish_results.py")


rule publish_ablation:
    """Copies an encoder's concept ablation to its fixed paths."""
    input:
        source=made_by("ablate_concepts", "table", of="with_text"),
    output:
        table=report("results/metrics/{experiment}/ablation/{encoder_name}/ablation.csv", category="Tables"),
        figure2="results/metrics/{experiment}/ablation/{encoder_name}/figure2.png",
        figure3="results/metrics/{experiment}/ablation/{encoder_name}/figure3.png",
    log:
        "results/logs/publish_ablation/{experiment}.{encoder_name}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("metrics/{experiment}/ablation/{encoder_name}"),
    shell:
        launch("workflow/scripts/publish_results.py")


rule publish_page:
    """Copies an experiment's page to its fixed path."""
    input:
        source=made_by("render_page", "page"),
    output:
        page="results/pages/{experiment}/index.html",
    log:
        "results/logs/publish_page/{experiment}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("pages/{experiment}"),
    shell:
        launch("workflow/scripts/publish_results.py")


rule publish_index:
    """Copies the front page to its fixed path."""
    input:
        source=made_by("render_index", "page"),
    output:
        page="results/pages/index.html",
    log:
        "results/logs/publish_index/index.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("pages"),
    shell:
        launch("workflow/scripts/publish_results.py")


rule offer_drafts:
    """Lets a rule or a command ask for one system's drafts, which are published with the others."""
    input:
        "results/generations/{experiment}/systems.json",
    output:
        "results/generations/{experiment}/{file}.jsonl",
    log:
        "results/logs/offer_drafts/{experiment}/{file}.log",
    wildcard_constraints:
        file=".+",
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        "ls {output:q} > {log:q}"


rule offer_scores:
    """Lets a rule or a command ask for a table or plot that only some experiments have."""
    input:
        "results/metrics/{experiment}.csv",
    output:
        "results/metrics/{experiment}/{file}",
    log:
        "results/logs/offer_scores/{experiment}/{file}.log",
    wildcard_constraints:
        file="labels.csv|risk_coverage.csv|risk_coverage.png",
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        "ls {output:q} > {log:q}"
