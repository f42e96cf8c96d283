rule fit_probes:
    """Trains probes of the findings, and indexes the archive by what they predict."""
    input:
        parents("fit_probes"),
    output:
        done("fit_probes"),
    log:
        log_of("fit_probes"),
    conda:
        "../envs/main.yaml"
    threads: 4
    shell:
        LAUNCH


rule rank_neighbours:
    """Searches that index under the leak rule."""
    input:
        parents("rank_neighbours"),
    output:
        done("rank_neighbours"),
    log:
        log_of("rank_neighbours"),
    conda:
        "../envs/main.yaml"
    threads: 4
    shell:
        LAUNCH


rule fit_grounding:
    """Tunes `consensus`, calibrates confidence, and learns what the archive's images look like."""
    input:
        parents("fit_grounding"),
    output:
        done("fit_grounding"),
    log:
        log_of("fit_grounding"),
    conda:
        "../envs/main.yaml"
    threads: 4
    shell:
        LAUNCH


rule draft_consensus:
    """Composes each report from its neighbours' sentences."""
    input:
        parents("draft_consensus"),
    output:
        done("draft_consensus"),
    log:
        log_of("draft_consensus"),
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH
