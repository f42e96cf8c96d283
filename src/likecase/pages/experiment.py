"""An experiment's page: `index.html`, and in `data/` the cases and images that it loads as they are opened."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from likecase.core.files import FORMAT_VERSION, write_json
from likecase.heatmaps.store import HeatMap, HeatMaps
from likecase.pages.case import by_case, describe_case
from likecase.pages.index import SUMMARY
from likecase.pages.listing import list_cases
from likecase.pages.markup import data_url, write_page
from likecase.pages.neighbours import Archive
from likecase.pages.scores import describe_scores
from likecase.pages.thumbnails import PER_PACK, Thumbnails
from likecase.records import Draft

CASES_PER_PART = 50
PLOT_TITLES = {
    "risk_coverage": "Risk against coverage",
    "reliability": "Reliability",
    "figure2": "Concept ablation, as CEMRAG's Figure 2",
    "figure3": "Concept ablation, as CEMRAG's Figure 3",
    "loss": "Loss",
}
PLOT_CAPTIONS = {
    "risk_coverage": "The mean error of the drafts that are kept, as the least confident are withheld. If confidence "
    "is of use, a curve falls towards the left.",
    "reliability": "Each forecast against what came true, in ten bins, with larger dots for more cases. A forecast "
    "that holds follows the grey diagonal, and one below it is too high. The calibration error is the mean gap; in "
    "brackets is what a perfect forecast would score on as few cases.",
}


@dataclass
class Results:
    """What the page shows."""

    name: str
    systems: Sequence[list[Draft]]
    scores: Path
    flows: Mapping[str, Path]
    """Each data set's `flow.csv`, the scored one first."""
    archive: Archive
    synthetic: bool = False
    chest: bool = False
    """Whether findings can be read from the reports."""
    heatmaps: Sequence[HeatMaps] = ()
    plots: Mapping[str, Path] = field(default_factory=dict)
    """Folders whose PNG files are shown, by the name of what they describe."""
    split: str = "test"
    """The split that was scored, or "all"."""
    split_size: int = 0
    """How many cases it has in the cohort, of which `limit` may have scored fewer."""
    has_images: bool = True
    """False for a data set with `images: false`, whose images need not exist."""


def write_experiment_page(results: Results, out: Path, workers: int = 1) -> None:
    cases = by_case(draft for drafts in results.systems for draft in drafts)
    maps: dict[str, list[HeatMap]] = {}
    for stored in results.heatmaps:
        for case_id, found in stored.cases.items():
            maps.setdefault(case_id, []).extend(found)
    _write_parts(cases, results, maps, out / "data", workers)
    listing = list_cases(cases, {case_id for case_id in maps if maps[case_id]}, chest=results.chest)
    scores = describe_scores(results.scores)
    limited = _limit_notes(results, len(cases))
    summary = {
        "format_version": FORMAT_VERSION,
        "name": results.name,
        "synthetic": results.synthetic,
        "datasets": list(results.flows),
        "cases": len(cases),
        "systems": len({drafts[0].system for drafts in results.systems}),
        "plots": scores["headline"],
        "notes": [*limited, *scores["notes"]],
    }
    write_json(out / SUMMARY, summary)
    write_page(
        out / "index.html",
        "experiment.html",
        ("case.js", "browser.js"),
        title=results.name,
        synthetic=results.synthetic,
        summary=summary,
        limited=limited,
        scores=scores,
        score_plots=_plots({"": results.scores}),
        plots=_plots(results.plots),
        flows={name: _flow(path) for name, path in results.flows.items()},
        skipped=[stored.skipped for stored in results.heatmaps if stored.skipped],
        data={"listing": listing, "parts": {}, "casesPerPart": CASES_PER_PART, "imagesPerPart": PER_PACK},
    )


def _limit_notes(results: Results, scored: int) -> list[str]:
    if scored >= results.split_size:
        return []
    cases = "cases" if results.split == "all" else f"{results.split} cases"
    return [f"Scored: {scored:,} of the cohort's {results.split_size:,} {cases}, a seeded sample set by limit.test."]


def _write_parts(
    cases: Mapping[str, list[Draft]],
    results: Results,
    maps: Mapping[str, list[HeatMap]],
    folder: Path,
    workers: int,
) -> None:
    """Writes the cases and images as scripts, which a browser loads locally where it would refuse to fetch JSON."""

    def write(name: str, content: Any) -> None:
        (folder / f"{name}.js").write_text(f'receive("{name}",{json.dumps(content, separators=(",", ":"))});\n')

    folder.mkdir()
    thumbnails, case_ids = Thumbnails(), list(cases)
    for start in range(0, len(case_ids), CASES_PER_PART):
        part = case_ids[start : start + CASES_PER_PART]
        described = [
            describe_case(cases[case_id], results.archive, maps.get(case_id, []), thumbnails, results.has_images)
            for case_id in part
        ]
        write(f"cases-{start // CASES_PER_PART}", described)
    for name, pack in thumbnails.packs(workers):
        write(name, pack)


def _plots(folders: Mapping[str, Path]) -> list[dict[str, str]]:
    return [
        {
            "title": PLOT_TITLES.get(path.stem, path.stem),
            "of": name,
            "caption": PLOT_CAPTIONS.get(path.stem, ""),
            "url": data_url(path.read_bytes(), "png"),
        }
        for name, folder in folders.items()
        for path in sorted(folder.glob("*.png"))
    ]


def _flow(path: Path) -> list[dict[Any, Any]]:
    flow = pd.read_csv(path, dtype=str, keep_default_na=False)
    cases = flow["cases"].astype(int)
    return flow.assign(share=(100 * cases / cases.max()).round(1)).to_dict("records")
