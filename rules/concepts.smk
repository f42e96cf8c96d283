rule build_vocabulary:
    """Counts the training reports' bigrams (CEMRAG A.1)."""
    input:
        cohort=made_by("build_cohort", "cases", of="own", part="train"),
    output:
        vocabulary="results/vocabularies/all/{name}-{fingerprint}/vocabulary.csv",
    log:
        "results/logs/build_vocabulary/{name}-{fingerprint}.log",
    priority: 1
    conda:
        "../envs/main.yaml"
    params:
        artefact("{dataset}", settings=["concepts.vocabulary_size=vocabulary_size"], fits="the concept vocabulary"),
    shell:
        launch("workflow/scripts/build_vocabulary.py")


rule affirm_vocabulary:
    """Counts the bigrams that the training reports affirm, and not those that they deny."""
    input:
        cohort=made_by("build_cohort", "cases", of="own", part="train"),
    output:
        vocabulary="results/vocabularies/affirmed/{name}-{fingerprint}/vocabulary.csv",
    log:
        "results/logs/affirm_vocabulary/{name}-{fingerprint}.log",
    priority: 1
    conda:
        "../envs/main.yaml"
    params:
        artefact(
            "{dataset}",
            settings=["concepts.vocabulary_size=vocabulary_size"],
            fits="the concept vocabulary",
            only_if="affirmed_only",
        ),
    shell:
        launch("workflow/scripts/affirm_vocabulary.py")


rule predict_concepts:
    """Trains a probe for each concept, and keeps those that each image makes likely."""
    input:
        vocabulary=made_by("affirm_vocabulary or build_vocabulary", "vocabulary", of="vocabulary"),
        cohort=made_by("build_cohort", "cases", part="no-text"),
        reports=made_by("build_cohort", "cases", part="train+val"),
        embeddings=made_by("gather_embeddings", "embeddings"),
    output:
        concepts="results/concepts/predicted/{name}-{fingerprint}/concepts.h5",
        probes="results/concepts/predicted/{name}-{fingerprint}/probes.npz",
    log:
        "results/logs/predict_concepts/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: 4
    params:
        artefact(
            "{dataset}.{encoder_label}",
            settings=["mentions=concepts.mentions"],
            only_if="concepts.is_predicted",
        ),
    shell:
        launch("workflow/scripts/predict_concepts.py")


rule decompose_concepts:
    """Solves SpLiCE for every image (CEMRAG Eq. 1)."""
    input:
        vocabulary=made_by("affirm_vocabulary or build_vocabulary", "vocabulary", of="vocabulary"),
        cohort=made_by("build_cohort", "cases", part="no-text"),
        embeddings=made_by("project_embeddings or gather_embeddings", "embeddings"),
        trained=made_by("pair_encoder or adapt_encoder", "weights", of="own"),
        models=made_by("fetch_model", "model", of=EACH_MODEL),
    output:
        concepts="results/concepts/{name}-{fingerprint}/concepts.h5",
    log:
        "results/logs/decompose_concepts/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    params:
        artefact("{dataset}.{encoder_label}", settings=["encoder", "concepts.lambda"]),
    shell:
        launch("workflow/scripts/decompose_concepts.py")


rule ablate_concepts:
    """Sweeps vocabulary size, lambda and tau (CEMRAG Figures 2 and 3)."""
    input:
        vocabulary=made_by("affirm_vocabulary or build_vocabulary", "vocabulary", of="largest_vocabulary"),
        cohort=made_by("build_cohort", "cases", part="train+val"),
        embeddings=made_by("project_embeddings or gather_embeddings", "embeddings"),
        trained=made_by("pair_encoder or adapt_encoder", "weights", of="own"),
        models=made_by("fetch_model", "model", of=EACH_MODEL),
    output:
        table="results/ablations/{name}-{fingerprint}/ablation.csv",
    log:
        "results/logs/ablate_concepts/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    params:
        artefact(
            "{dataset}.{encoder_label}", settings=["encoder", "seed", "ablation=grid", "mentions=concepts.mentions"]
        ),
    shell:
        launch("workflow/scripts/ablate_concepts.py")


rule explain_concepts:
    """Makes a heat map for each concept of a sample of cases (CEMRAG 5.2.2)."""
    input:
        cohort=made_by("build_cohort", "cases", part="no-text"),
        concepts=made_by("predict_concepts or decompose_concepts", "concepts", of="concept_source"),
        probes=made_by("predict_concepts", "probes", of="concept_source", when="heatmaps.asks_own_encoder"),
        trained=made_by("pair_encoder or adapt_encoder", "weights", of="explainer.own"),
        models=made_by("fetch_model", "model", of=EACH_MODEL),
    output:
        maps="results/heatmaps/{name}-{fingerprint}/heatmaps.json",
    log:
        "results/logs/explain_concepts/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    params:
        artefact(
            "{dataset}.{explainer.encoder_name}",
            settings=["cases", "sample", "concepts.top", "encoder=explainer.encoder", "label=heatmap_label"],
        ),
    shell:
        launch("workflow/scripts/explain_concepts.py")
