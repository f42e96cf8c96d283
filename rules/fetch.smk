rule fetch_model:
    """Brings one model to the submitting host, and records its revision."""
    output:
        model="results/models/weights/{name}-{fingerprint}/model.json",
    log:
        "results/logs/fetch_model/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("{model.name}", settings=["**model.entry"], context=["advice=weights.advice"], tracks_code=False),
    shell:
        launch("workflow/scripts/fetch_model.py")


rule fetch_environment:
    """Builds the environment of a metric that has `requirements`."""
    output:
        record="results/models/environments/{name}-{fingerprint}/provenance.json",
    log:
        "results/logs/fetch_environment/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("{scorer.requirements.name}", settings=["requirements=scorer.requirements"]),
    shell:
        launch("workflow/scripts/fetch_environment.py")


rule download_openi:
    """Downloads IU X-ray from Open-i."""
    output:
        record="results/raw/downloads/{name}-{fingerprint}/provenance.json",
    log:
        "results/logs/download_openi/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("{dataset}", settings=["dataset=raw.entry"], only_if="data.is_download", tracks_code=False),
    shell:
        launch("workflow/scripts/download_openi.py")
