"""The front page, with each experiment's main scores and a link to its own page."""

from collections.abc import Iterable
from pathlib import Path

from likecase.core.files import read_json
from likecase.pages.markup import write_page

SUMMARY = "summary.json"


def write_index(pages: Iterable[Path], out: Path) -> None:
    """`pages` are the folders of experiments' pages. The links lead to sibling folders named after the experiments."""
    experiments = [read_json(folder / SUMMARY) for folder in pages]
    synthetic = all(experiment["synthetic"] for experiment in experiments)
    write_page(out / "index.html", "index.html", title="Results", synthetic=synthetic, experiments=experiments)
