rule publish_results:
    """Copies the current cohorts, generations and metrics to their fixed paths."""
    input:
        parents("publish_results"),
    output:
        done("publish_results"),
    log:
        log_of("publish_results"),
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH
