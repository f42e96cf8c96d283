rule adapt_encoder:
    """Adapts both towers of an encoder with LoRA."""
    input:
        parents("adapt_encoder"),
    output:
        done("adapt_encoder"),
    log:
        log_of("adapt_encoder"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH


rule align_projector:
    """Trains a composed generator's projector."""
    input:
        parents("align_projector"),
    output:
        done("align_projector"),
    log:
        log_of("align_projector"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH


rule finetune_generator:
    """Trains LoRA and the projector for one strategy."""
    input:
        parents("finetune_generator"),
    output:
        done("finetune_generator"),
    log:
        log_of("finetune_generator"),
    conda:
        "../envs/main.yaml"
    threads: 16
    resources:
        accelerator=1,
    shell:
        LAUNCH
