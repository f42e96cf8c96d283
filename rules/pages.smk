rule render_page:
    """Writes an experiment's page, with its scores, plots and cases."""
    input:
        systems=made_by("collect_systems", "order"),
        scores=made_by("score_systems", "table"),
        cohort=whole_cohort(of="cohorts"),
        neighbours=neighbours(of="searches", when="grounding"),
        plots=made_by("ablate_concepts", "table", of="named_encoders.with_text", when="ablation"),
        heatmaps=made_by("explain_concepts", "maps", of="named_encoders", when="shows_heatmaps"),
    output:
        page="results/rendered/experiments/{name}-{fingerprint}/index.html",
    log:
        "results/logs/render_page/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    threads: 4
    params:
        artefact(
            "{experiment}",
            settings=[
                "synthetic",
                "name=experiment",
                "dataset",
                "split=queries",
                "archive=archive_name",
                "**declared",
                "**without_heatmaps",
            ],
        ),
    shell:
        launch("workflow/scripts/render_page.py")


rule render_index:
    """Writes the front page, which links every published experiment."""
    input:
        page=made_by("render_sweep or render_page", "page", of="experiments"),
    output:
        page="results/rendered/index/{name}-{fingerprint}/index.html",
    log:
        "results/logs/render_index/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("index", settings=["earlier=other_pages"]),
    shell:
        launch("workflow/scripts/render_index.py")
