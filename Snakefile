from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/fetch.smk"
include: "rules/cohort.smk"
include: "rules/embeddings.smk"
include: "rules/concepts.smk"
include: "rules/retrieval.smk"
include: "rules/grounding.smk"
include: "rules/training.smk"
include: "rules/generation.smk"
include: "rules/scoring.smk"
include: "rules/pages.smk"
include: "rules/publish.smk"


rule all:
    default_target: True
    input:
        target("fetch"),
        target("all"),
    localrule: True


for name in TARGETS:

    rule:
        name:
            name
        input:
            target(name),
        localrule: True
