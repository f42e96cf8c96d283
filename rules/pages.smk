rule explain_concepts:
    """Makes a Grad-ECLIP map for each concept of a sample of cases (CEMRAG 5.2.2)."""
    input:
        parents("explain_concepts"),
    output:
        done("explain_concepts"),
    log:
        log_of("explain_concepts"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH


rule render_page:
    """Writes an experiment's page, with its scores, plots and cases."""
    input:
        parents("render_page"),
    output:
        done("render_page"),
    log:
        log_of("render_page"),
    conda:
        "../envs/main.yaml"
    threads: 4
    shell:
        LAUNCH


rule render_index:
    """Writes the front page, which links every published experiment."""
    input:
        parents("render_index"),
    output:
        done("render_index"),
    log:
        log_of("render_index"),
    localrule: True
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH
