rule gather_sweep:
    """Joins the tables of a sweep's points, summarises them over seeds, and tests the points against each other."""
    input:
        scores=made_by("score_systems", "table", of="points"),
    output:
        table="results/sweeps/tables/{name}-{fingerprint}/metrics.csv",
        summary="results/sweeps/tables/{name}-{fingerprint}/summary.csv",
        plot="results/sweeps/tables/{name}-{fingerprint}/sweep.png",
    log:
        "results/logs/gather_sweep/{name}-{fingerprint}.log",
    conda:
        "../envs/main.yaml"
    params:
        artefact("{experiment}", settings=["order=sweeping.point_names", "points=points.point.cells"], only_if="points"),
    shell:
        launch("workflow/scripts/gather_sweep.py")


rule gather_points:
    """Puts each point's drafts in a folder of its name."""
    input:
        systems=made_by("collect_systems", "order", of="points"),
    output:
        order="results/sweeps/drafts/{name}-{fingerprint}/systems.json",
    log:
        "results/logs/gather_points/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact("{experiment}", settings=["order=sweeping.point_names"], only_if="points"),
    shell:
        launch("workflow/scripts/gather_points.py")


rule render_sweep:
    """Writes a sweep's page, with its summary, its plot and each point's table."""
    input:
        sweep=made_by("gather_sweep", "table"),
        scores=made_by("score_systems", "table", of="points"),
    output:
        page="results/rendered/sweeps/{name}-{fingerprint}/index.html",
    log:
        "results/logs/render_sweep/{name}-{fingerprint}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        artefact(
            "{experiment}",
            settings=["name=experiment", "order=sweeping.point_names", "datasets=sweeping.dataset_names"],
            only_if="points",
        ),
    shell:
        launch("workflow/scripts/render_sweep.py")
