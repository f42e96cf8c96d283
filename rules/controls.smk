# A control runs where its system's drafting does: on a CPU, on a GPU, or beside the driver for a server.

control = partial(
    artefact,
    "{dataset}.{system.name}.exclude-{exclude}",
    settings=["cases", "control=system.control", "seed"],
    context=["connection=served.connection"],
)


rule draft_control:
    """Drafts again with a finished system, which is shown another patient's image or a blank one."""
    input:
        system=own_drafts(of="uncontrolled"),
        cohort=cohort(part="no-text"),
    output:
        drafts="results/drafts/controls/{name}-{fingerprint}/drafts.jsonl",
    log:
        "results/logs/draft_control/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: model_threads
    resources:
        accelerator=1,
    params:
        control(only_if="system.control"),
    shell:
        launch("workflow/scripts/draft_control.py")


rule draft_control_on_gpu:
    """Does the same for a system with a language model."""
    input:
        system=own_drafts(of="uncontrolled"),
        cohort=cohort(part="no-text"),
    output:
        drafts="results/drafts/gpu-controls/{name}-{fingerprint}/drafts.jsonl",
    log:
        "results/logs/draft_control_on_gpu/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: model_threads
    resources:
        accelerator=1,
    params:
        control(only_if="gpu_control"),
    shell:
        launch("workflow/scripts/draft_control.py")


rule draft_control_by_server:
    """Does the same for a system behind a server."""
    input:
        system=own_drafts(of="uncontrolled"),
        cohort=cohort(part="no-text"),
    output:
        drafts="results/drafts/served-controls/{name}-{fingerprint}/drafts.jsonl",
    log:
        "results/logs/draft_control_by_server/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        control(only_if="served_control"),
    shell:
        launch("workflow/scripts/draft_control.py")
