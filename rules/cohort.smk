rule draw_phantoms:
    """Draws a synthetic data set in a real one's layout."""
    input:
        parents("draw_phantoms"),
    output:
        done("draw_phantoms"),
    log:
        log_of("draw_phantoms"),
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH


checkpoint build_cohort:
    """Reads raw files into cases. Every later fingerprint starts from its content."""
    input:
        parents("build_cohort"),
    output:
        done("build_cohort"),
    log:
        log_of("build_cohort"),
    conda:
        "../envs/main.yaml"
    threads: 16
    shell:
        LAUNCH
