rule build_index:
    """Writes the archive's exact FAISS index."""
    input:
        parents("build_index"),
    output:
        done("build_index"),
    log:
        log_of("build_index"),
    conda:
        "../envs/main.yaml"
    shell:
        LAUNCH


rule find_neighbours:
    """Searches it under the leak rule."""
    input:
        parents("find_neighbours"),
    output:
        done("find_neighbours"),
    log:
        log_of("find_neighbours"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH
