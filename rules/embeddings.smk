rule extract_features:
    """Runs an encoder on one shard of a cohort's images."""
    input:
        cohort=made_by("build_cohort", "cases", part="images"),
        trained=made_by("pair_encoder or adapt_encoder", "weights", of="own"),
        models=made_by("fetch_model", "model", of=EACH_MODEL),
    output:
        embeddings="results/shards/features/{name}-{fingerprint}/embeddings.h5",
    log:
        "results/logs/extract_features/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    params:
        artefact(
            "{dataset}.{encoder_label}",
            settings=["encoder"],
            shards="compute.embedding_shards",
            context=["batch_size=compute.embedding_batch"],
            cache=("encoder", "encoders/load.py:load_encoder", "embeddings/extract.py:extract_features"),
        ),
    shell:
        launch("workflow/scripts/extract_features.py")


rule gather_embeddings:
    """Joins the shards of a cohort's embeddings."""
    input:
        shard=made_by("extract_features", "embeddings"),
    output:
        embeddings="results/embeddings/towers/{name}-{fingerprint}/embeddings.h5",
    log:
        "results/logs/gather_embeddings/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("{dataset}.{encoder_label}"),
    shell:
        launch("workflow/scripts/gather_embeddings.py")


rule project_embeddings:
    """Applies a paired encoder's head to its vision tower's embeddings."""
    input:
        cohort=made_by("build_cohort", "cases", part="images"),
        embeddings=made_by("project_embeddings or gather_embeddings", "embeddings", of="tower"),
        trained=made_by("pair_encoder or adapt_encoder", "weights", of="own"),
    output:
        embeddings="results/embeddings/paired/{name}-{fingerprint}/embeddings.h5",
    log:
        "results/logs/project_embeddings/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("{dataset}.{encoder_label}", only_if="is_paired"),
    shell:
        launch("workflow/scripts/project_embeddings.py")
