rule check_references:
    """Refuses chest metrics for reports that are not about the chest, before anything costly runs."""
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
        artefact("{dataset}", settings=["**declared"]),
    shell:
        launch("workflow/scripts/check_references.py")


rule check_meteor:
    """Refuses METEOR without Java, or for another language than English, before anything costly runs."""
    input:
        cohort=cohort(part="all"),
    output:
        record="results/scores/meteor-checks/{name}-{fingerprint}/provenance.json",
    log:
        "results/logs/check_meteor/{name}-{fingerprint}.log",
    priority: 1
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("{dataset}", settings=["**declared"]),
    shell:
        launch("workflow/scripts/check_meteor.py")


rule embed_reports:
    """Embeds each distinct text for the semantic cosine."""
    input:
        systems=made_by("collect_systems", "order"),
        models=models(),
    output:
        vectors="results/scores/cosine/{name}-{fingerprint}/vectors.npy",
        texts="results/scores/cosine/{name}-{fingerprint}/texts.json",
    log:
        "results/logs/embed_reports/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: model_threads
    resources:
        accelerator=1,
    params:
        artefact("{experiment}", settings=["cosine_model"]),
    shell:
        launch("workflow/scripts/embed_reports.py")


rule score_bertscore:
    """Scores each distinct pair with BERTScore."""
    input:
        systems=made_by("collect_systems", "order"),
        models=models(),
    output:
        pairs="results/scores/bertscore/{name}-{fingerprint}/pairs.parquet",
    log:
        "results/logs/score_bertscore/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: model_threads
    resources:
        accelerator=1,
    params:
        artefact("{experiment}", settings=["bertscore_model", "layer=chosen_layer"]),
    shell:
        launch("workflow/scripts/score_bertscore.py")


rule label_chexbert:
    """Labels each distinct text with CheXbert."""
    input:
        systems=made_by("collect_systems", "order"),
        environment=made_by("fetch_environment", "record"),
        models=models(),
    output:
        labels="results/scores/chexbert/{name}-{fingerprint}/labels.parquet",
    log:
        "results/logs/label_chexbert/{name}-{fingerprint}.log",
    conda:
        "../envs/clinical.yaml"
    threads: model_threads
    resources:
        accelerator=1,
    params:
        artefact("{experiment}", settings=["chexbert"]),
    shell:
        launch("workflow/scripts/label_chexbert.py")


rule score_radgraph:
    """Scores each distinct pair with RadGraph."""
    input:
        systems=made_by("collect_systems", "order"),
        environment=made_by("fetch_environment", "record"),
        models=models(),
    output:
        pairs="results/scores/radgraph/{name}-{fingerprint}/pairs.parquet",
    log:
        "results/logs/score_radgraph/{name}-{fingerprint}.log",
    conda:
        "../envs/clinical.yaml"
    threads: model_threads
    resources:
        accelerator=1,
    params:
        artefact("{experiment}", settings=["radgraph"]),
    shell:
        launch("workflow/scripts/score_radgraph.py")


rule score_systems:
    """Computes metrics, intervals and contrasts, and writes the tables."""
    input:
        systems=made_by("collect_systems", "order"),
        checked=made_by("check_references", "record", when="scores_chest"),
        meteor=made_by("check_meteor", "record", when="has_meteor"),
        bertscore=made_by("score_bertscore", "pairs", when="has_bertscore"),
        cosine=made_by("embed_reports", "vectors", when="has_cosine"),
        chexbert=made_by("label_chexbert", "labels", when="has_chexbert"),
        radgraph=made_by("score_radgraph", "pairs", when="has_radgraph"),
    output:
        table="results/scores/tables/{name}-{fingerprint}/metrics.csv",
        contrasts="results/scores/tables/{name}-{fingerprint}/contrasts.csv",
    log:
        "results/logs/score_systems/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    params:
        artefact("{experiment}", settings=["scoring", "synthetic", "**declared", "**metric_functions"]),
    shell:
        launch("workflow/scripts/score_systems.py")
