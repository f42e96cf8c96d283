rule build_vocabulary:
    """Counts the training reports' bigrams (CEMRAG A.1)."""
    input:
        parents("build_vocabulary"),
    output:
        done("build_vocabulary"),
    log:
        log_of("build_vocabulary"),
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH


rule affirm_vocabulary:
    """The same, of what the reports affirm."""
    input:
        parents("affirm_vocabulary"),
    output:
        done("affirm_vocabulary"),
    log:
        log_of("affirm_vocabulary"),
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH


rule decompose_concepts:
    """Solves SpLiCE for every image (CEMRAG Eq. 1)."""
    input:
        parents("decompose_concepts"),
    output:
        done("decompose_concepts"),
    log:
        log_of("decompose_concepts"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH


rule ablate_concepts:
    """Sweeps vocabulary size, lambda and tau (CEMRAG Figures 2 and 3)."""
    input:
        parents("ablate_concepts"),
    output:
        done("ablate_concepts"),
    log:
        log_of("ablate_concepts"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH
