rule fit_grounding:
    """Calibrates findings and confidence, tunes `consensus`, and learns what the archive's images look like."""
    input:
        cohort=cohort(part="{fitted_part}"),
        embeddings=embeddings(),
        index=made_by("import_findings or fit_probes or build_index", "faiss"),
    output:
        fitted="results/grounding/{name}-{fingerprint}/grounding.json",
        novelty="results/grounding/{name}-{fingerprint}/novelty.npz",
    log:
        "results/logs/fit_grounding/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: 4
    params:
        artefact(
            "{dataset}.{encoder_label}",
            settings=["whole=leaves_one_out", "grounding=grounding_settings", "**declared"],
        ),
    shell:
        launch("workflow/scripts/fit_grounding.py")


rule draft_consensus:
    """Composes each report from its neighbours' sentences."""
    input:
        cohort=cohort(part="no-text"),
        embeddings=embeddings(of="tower"),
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
            only_if="system.is_consensus",
        ),
    shell:
        launch("workflow/scripts/draft_consensus.py")
