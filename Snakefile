from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"


# `--configfile` replaces the default instead of adding to it. A compute node reads the frozen plan alone.
if not workflow.config_settings.configfiles and not workflow.remote_exec:

    configfile: checked(default_config())


include: "rules/fetch.smk"
include: "rules/cohort.smk"
include: "rules/embeddings.smk"
include: "rules/concepts.smk"
include: "rules/retrieval.smk"
include: "rules/grounding.smk"
include: "rules/own_models.smk"
include: "rules/controls.smk"
include: "rules/training.smk"
include: "rules/generation.smk"
include: "rules/scoring.smk"
include: "rules/pages.smk"
include: "rules/sweeps.smk"
include: "rules/publish.smk"
include: "rules/planning.smk"
include: "rules/targets.smk"


rule all:
    default_target: True
    input:
        **cases_used(),
        generations=made_by("publish_generations", "order", of="experiments"),
        metrics=made_by("publish_metrics", "table", of="experiments"),
        pages=made_by("publish_page", "page", of="experiments"),
        index=made_by("publish_index", "page"),
        ablations=made_by("publish_ablation", "table", of="experiments.encoders", when="ablation"),
        downloads=all_jobs_of("fetch_model", "fetch_environment", "download_openi"),


DRIVER = Driver(workflow, rules, checkpoints, config)
