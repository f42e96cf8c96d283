rule generate_drafts:
    """Drafts one shard of the reports with a language model."""
    input:
        parents("generate_drafts"),
    output:
        done("generate_drafts"),
    log:
        log_of("generate_drafts"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH


rule gather_drafts:
    """Joins the shards."""
    input:
        parents("gather_drafts"),
    output:
        done("gather_drafts"),
    log:
        log_of("gather_drafts"),
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH


rule draft_baseline:
    """Drafts without a language model."""
    input:
        parents("draft_baseline"),
    output:
        done("draft_baseline"),
    log:
        log_of("draft_baseline"),
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH


rule collect_systems:
    """Puts an experiment's drafts together under their systems' names, and checks each against the evidence."""
    input:
        parents("collect_systems"),
    output:
        done("collect_systems"),
    log:
        log_of("collect_systems"),
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH
