rule check_references:
    """Refuses chest metrics for reports that are not about the chest, before anything costly runs."""
    input:
        parents("check_references"),
    output:
        done("check_references"),
    log:
        log_of("check_references"),
    priority: 50
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH


rule embed_reports:
    """Embeds each distinct text for the semantic cosine."""
    input:
        parents("embed_reports"),
    output:
        done("embed_reports"),
    log:
        log_of("embed_reports"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH


rule label_chexbert:
    """Labels each distinct text with CheXbert."""
    input:
        parents("label_chexbert"),
    output:
        done("label_chexbert"),
    log:
        log_of("label_chexbert"),
    conda:
        "../envs/clinical.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH


rule score_radgraph:
    """Scores each distinct pair with RadGraph."""
    input:
        parents("score_radgraph"),
    output:
        done("score_radgraph"),
    log:
        log_of("score_radgraph"),
    conda:
        "../envs/clinical.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH


rule score_systems:
    """Computes metrics, intervals and contrasts, and writes the tables."""
    input:
        parents("score_systems"),
    output:
        done("score_systems"),
    log:
        log_of("score_systems"),
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH
