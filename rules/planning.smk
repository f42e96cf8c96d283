checkpoint await_parents:
    """Makes the jobs on whose content the rest of the plan depends, so that the run can be planned again."""
    input:
        lambda wildcards: DRIVER.awaited[wildcards.pause],
    output:
        touch(".snakemake/pauses/{pause}"),
    log:
        "results/logs/await_parents/{pause}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        failure=lambda wildcards: f"\nError: {DRIVER.monitor.status.error}" * (wildcards.pause == "stop"),
    shell:
        "echo {params.failure:q} | tee {log:q}; test {wildcards.pause} != stop"
