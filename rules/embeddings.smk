rule extract_features:
    """Runs an encoder on one shard of a cohort's images."""
    input:
        parents("extract_features"),
    output:
        done("extract_features"),
    log:
        log_of("extract_features"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH


rule gather_embeddings:
    """Joins the shards."""
    input:
        parents("gather_embeddings"),
    output:
        done("gather_embeddings"),
    log:
        log_of("gather_embeddings"),
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH


rule pair_encoder:
    """Trains the heads that join a vision tower to a text tower."""
    input:
        parents("pair_encoder"),
    output:
        done("pair_encoder"),
    log:
        log_of("pair_encoder"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH


rule project_embeddings:
    """Applies those heads."""
    input:
        parents("project_embeddings"),
    output:
        done("project_embeddings"),
    log:
        log_of("project_embeddings"),
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH
