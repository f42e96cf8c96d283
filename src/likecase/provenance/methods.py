"""A methods paragraph. Of the records it reads only what `export_table` lets leave."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from likecase.provenance.trace import Table
from likecase.scoring.tables.columns import PUBLISHED, descriptive, score_titles
from likecase.scoring.tables.files import read_metrics
from likecase.scoring.tables.lineage import protocols, scored_cases
from likecase.scoring.tables.notes import further_notes
from likecase.scoring.tables.sweep import Sweep
from likecase.scoring.tables.system_names import controlled_by, parse_system

Steps = Sequence[dict[str, Any]]
BASELINES = {
    "constant": "the same archive report for every case",
    "random": "a random archive report",
    "copy": "the nearest case's report",
    "copy-prior": "the patient's previous report",
    "consensus": "a draft composed from similar cases' sentences, without a language model",
}
CONTROLS = {"shuffled": "another patient's image", "blank": "a blank image"}


def describe_methods(table: Table, steps: Steps) -> str:
    points = table.points.items()
    rows = pd.concat([read_metrics(table.results / own.folder / "metrics.csv").assign(point=p) for p, own in points])
    ours = rows[rows["protocol"] != PUBLISHED].reset_index(drop=True)
    cells = pd.DataFrame([table.cells(point) for point, _ in points])
    swept = [f"{key} took the values {_listed(cells[key])}" for key in cells]
    sentences = [
        *_on_cases(ours),
        *_on_systems(ours, steps),
        *([f"In a sweep, {'; '.join(swept)}."] if swept else []),
        *_on_scores(ours, steps),
        f"The software was likecase {_listed(step['machine']['packages'].get('likecase') for step in steps)}.",
    ]
    notes = [*Sweep(ours, []).warnings(), *further_notes(ours)]
    return "\n".join(["# Methods", "", " ".join(sentences), "", *(f"- {note}" for note in notes)]) + "\n"


def _on_cases(ours: pd.DataFrame) -> Iterator[str]:
    cases, groups = (_listed((f"{count:,.0f}" for count in ours[column]), "or") for column in ("n", "groups"))
    yield f"We scored {scored_cases(ours) or 'the test cases'}: {cases} cases, from {groups} patients or figures."
    found = (f"{name} ({leaks})" for name, _, leaks in (one.partition("; ") for one in protocols(ours)))
    yield f"The protocol of retrieval was {_listed(one.removesuffix(' ()') for one in found)}."


def _on_systems(ours: pd.DataFrame, steps: Steps) -> Iterator[str]:
    names = list(ours["system"].unique())
    about = {name: BASELINES.get(parse_system(name).method, "") for name in names if not controlled_by(name)}
    about |= {name: "" for name in about if parse_system(name).regime}
    yield f"The systems were {_listed(f'{name} ({what})' if what else name for name, what in about.items())}."
    if any(parse_system(name).regime for name in names):
        yield "A language model's system is named after its generator, its training and its prompt's strategy."
    for control, image in CONTROLS.items():
        if any(name.endswith(f"+{control}") for name in names):
            yield f"In the rows marked +{control}, the same fitted system was shown {image}."
    if models := [_model(step) for step in steps if step["rule"] == "fetch_model" and step["settings"].get("source")]:
        yield f"The pretrained models were {_listed(models)}."
    if counts := _settings(steps, "retrieval", "k"):
        yield f"Similar cases were retrieved with k = {_listed(sorted(counts), 'or')}."
    if limits := _settings(steps, "decoding", "max_new_tokens"):
        yield f"A generated draft had at most {_listed(sorted(limits), 'or')} new tokens."


def _on_scores(ours: pd.DataFrame, steps: Steps) -> Iterator[str]:
    scored = set(ours["metric"]) - descriptive()
    titles = score_titles(ours["metric"], spelt_out=True)
    yield f"The main metrics were {_listed(title for metric, title in titles.items() if metric in scored)}."
    resamples = _listed((f"{count:,}" for count in _settings(steps, "scoring", "resamples")), "or")
    yield (
        f"The 95% intervals come from {resamples} bootstrap resamples of whole patients or figures, and each bound "
        "allows for one more, as bad or as good as any seen. A difference's p-value is the larger of the paired "
        "bootstrap's and a paired randomisation test's, with Holm's correction over each metric's tests in a table."
    )


def _model(step: dict[str, Any]) -> str:
    revision = step["model"].get("revision", "")
    return str(step["settings"]["source"]) + f" (revision {revision[:7]})" * bool(revision)


def _settings(steps: Steps, group: str, key: str) -> list[Any]:
    groups = (step["settings"].get(group) for step in steps)
    return [found[key] for found in groups if isinstance(found, dict) and found.get(key)]


def _listed(items: Iterable[Any], last: str = "and") -> str:
    words = list(dict.fromkeys(map(str, items)))
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
