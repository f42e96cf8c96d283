rule fit_grounding:
    """Calibrates findings and confidence, tunes `consensus`, and learns what the archive's images look like."""
    input:
        cohort=made_by("build_cohort", "cases", part="{fitted_part}"),
        embeddings=made_by("project_embeddings or gather_embeddings", "embeddings"),
        index=made_by("fit_probes or build_index", "faiss"),
    output:
        fitted="results/grounding/{name}-{fingerprint}/grounding.json",
        novelty="results/grounding/{name}-{fingerprint}/novelty.npz",
    log:
        "results/logs/fit_grounding/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: 4
    params:
        artefact("{dataset}.{encoder_label}", settings=["whole", "grounding=checks", "**declared"]),
    shell:
        launch("workflow/scripts/fit_grounding.py")


rule draft_consensus:
    """Composes each report from its neighbours' sentences."""
    input:
        cohort=made_by("build_cohort", "cases", part="no-text"),
        embeddings=made_by("project_embeddings or gather_embeddings", "embeddings", of="tower"),
        grounding=made_by("fit_grounding", "fitted", of="archive.tower"),
    output:
        drafts="results/drafts/consensus/{name}-{fingerprint}/drafts.jsonl",
    log:
        "results/logs/draft_consensus/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    params:
        artefact(
            "{dataset}.{encoder_name}.exclude-{exclude}",
            settings=["cases", "baseline=system.baseline", "retrieval.exclude=exclude"],
            only_if="is_consensus",
        ),
    shell:
        launch("workflow/scripts/draft_consensus.py")
