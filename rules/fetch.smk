rule fetch_model:
    """Brings one model to the submitting host, and records its revision."""
    input:
        parents("fetch_model"),
    output:
        done("fetch_model"),
    log:
        log_of("fetch_model"),
    priority: 50
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH


rule fetch_environment:
    """Builds the environment of CheXbert and RadGraph."""
    input:
        parents("fetch_environment"),
    output:
        done("fetch_environment"),
    log:
        log_of("fetch_environment"),
    priority: 50
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH


rule download_openi:
    """Downloads IU X-ray from Open-i."""
    input:
        parents("download_openi"),
    output:
        done("download_openi"),
    log:
        log_of("download_openi"),
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH
