"""Measures how often the printed 95% intervals cover the truth, and how wide they are.

Test sets are drawn from a population of patients whose true scores are known. A patient has one report and several
images, which mostly get the same draft. Systems range from a random report to one that mostly has the right findings.

    python benchmarks/intervals.py --iu PATH/TO/indiana_reports.csv
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from likecase.config.metrics import find_metrics
from likecase.config.scoring import Contrast, Scoring
from likecase.findings.labeler import present
from likecase.records import Draft
from likecase.scoring.differences import Statistics, compare
from likecase.scoring.metrics import cosine
from likecase.scoring.metrics.scorer import scorer_of
from likecase.scoring.metrics.shares import unsupported_share
from likecase.scoring.metrics.summaries import Scored
from likecase.scoring.metrics.tokens import is_empty
from likecase.scoring.score import estimate, measure
from likecase.scoring.statistics.statistic import Statistic, mean
from likecase.scoring.statistics.thresholds import TIE

SIZES = [15, 30, 100, 320]
# How often a system's draft is a report with the patient's own findings, and the share of its drafts that is cut off.
SYSTEMS = {"random": (0, 0.05), "fair": (0.3, 0.15), "good": (0.8, 0.4), "variant": (0.3, 0.15)}
# These write one report for all, the first sentence of `fair`, and the patient's own report half the time.
SYSTEMS |= dict.fromkeys(["constant", "terse", "leaky"], (0, 0))
# `variant` is `fair` drawn anew for this share of the patients, and exactly as good.
CHANGED = 0.3
CONTRASTS = [("fair", "random"), ("good", "constant"), ("variant", "fair"), ("leaky", "terse")]
OWN_DRAFT = 0.3
LEAST_PRINTED = 100
"""A coverage that rests on fewer printed intervals is mostly noise. Such rows are pooled."""
PREVALENCES = {
    "cardiomegaly": 0.15,
    "pleural effusion": 0.12,
    "atelectasis": 0.1,
    "pulmonary edema": 0.05,
    "consolidation": 0.03,
    "pneumothorax": 0.03,
    "a rib fracture": 0.02,
    "pneumonia": 0.06,
    "a lung opacity": 0.25,
    "a lung nodule": 0.04,
    "a widened mediastinum": 0.04,
    "pleural thickening": 0.03,
    "a pacemaker": 0.2,
}


def invent_reports(count: int, random: np.random.Generator) -> list[str]:
    def sentence(finding: str, prevalence: float) -> str:
        if random.random() < prevalence:
            return random.choice(["There is {}.", "The film shows {}.", "We again see {} today."]).format(finding)
        return random.choice(["", "There is no {}.", "No sign of {}."]).format(finding.removeprefix("a "))

    return [" ".join(["Clear lungs.", *(sentence(*item) for item in PREVALENCES.items())]) for _ in range(count)]


def draft_population(
    reports: list[str], most_images: int, chest: bool, random: np.random.Generator
) -> list[list[Draft]]:
    """Drafts for each system. Each patient comes twice, the second time with `fair` and `variant` exchanged."""
    # Captions name no findings, so those of one cluster of words stand in for reports with the same findings.
    kinds = [row.tobytes() for row in (present(reports) if chest else embed(reports)[:, 1:8] > 0)]
    alike = defaultdict(list)
    for report, kind in zip(reports, kinds, strict=True):
        alike[kind].append(report)
    commonest = max(alike.values(), key=len)[0]

    def pick(patient: int, skill: float) -> str:
        pool = alike[kinds[patient]] if random.random() < skill else reports
        return pool[random.integers(len(pool))]

    population: dict[str, list[Draft]] = {name: [] for name in SYSTEMS}
    for patient, report in enumerate(reports):
        images, texts = random.integers(1, most_images + 1), {}
        for name, (skill, _) in SYSTEMS.items():
            shared = pick(patient, skill)
            texts[name] = [pick(patient, skill) if random.random() < OWN_DRAFT else shared for _ in range(images)]
        texts["constant"] = [commonest] * images
        texts["terse"] = [text.partition(". ")[0] for text in texts["fair"]]
        texts["leaky"] = [report] * images if random.random() < 0.5 else texts["leaky"]
        texts["variant"] = texts["variant" if random.random() < CHANGED else "fair"]
        for twin, dealt in enumerate([texts, texts | {"fair": texts["variant"], "variant": texts["fair"]}]):
            ids = {"case_id": "", "group_id": f"{patient}-{twin}", "image": "", "image_hash": ""}
            for name, drafts in population.items():
                cut_off = random.random() < SYSTEMS[name][1]
                drafts += [Draft(**ids, system=name, reference=report, text=t, cut_off=cut_off) for t in dealt[name]]
    return list(population.values())


def embed(texts: list[str]) -> np.ndarray:
    """Unit vectors from latent semantic analysis, which stand in for a sentence model's."""
    words = TfidfVectorizer(token_pattern=r"\S+").fit_transform(texts)
    return normalize(TruncatedSVD(min(32, words.shape[1] - 1), random_state=0).fit_transform(words))


class Population:
    """Patients whose true scores are known, and test sets drawn from them."""

    def __init__(self, reports: list[str], most_images: int, chest: bool, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        drafts = draft_population(reports, most_images, chest, self.random)
        settings = Scoring(metrics=["bleu", "rouge", "findings"] if chest else ["bleu", "rouge"])
        groups = pd.factorize(pd.Series([draft.group_id for draft in drafts[0]]))[0]
        entries = find_metrics(settings.metrics, {})
        scorers = {name: scorer_of(entry, settings) for name, entry in entries.items()}
        measured = list(measure(drafts, groups, entries, scorers, {})[0].values())
        self.cases = np.split(np.arange(len(groups)), np.cumsum(np.bincount(groups))[:-1])
        texts = sorted({text for own in drafts for d in own for text in (d.text, d.reference) if not is_empty(text)})
        self.vectors = dict(zip(texts, embed(texts), strict=True))
        self.references = np.array([draft.reference for draft in drafts[0]], dtype=object)
        self.texts, self.statistics = {}, {}
        for place, (name, own) in enumerate(zip(SYSTEMS, drafts, strict=True)):
            self.texts[name] = np.array([draft.text for draft in own], dtype=object)
            # A sentence counts as unsupported if it opens with a word that the reference lacks.
            flags = [[said.split(" ")[0] not in d.reference for said in d.text.split(". ")] for d in own]
            self.statistics[name] = [
                *(s for s in measured[place] if not any(metric.endswith("-share") for metric in s.values())),
                mean("cut-off-share", [draft.cut_off for draft in own]),
                unsupported_share(flags),
            ]
        self.truth = {
            (name, metric): value
            for (name, _), own in self.test_set(np.arange(len(self.cases)))[0].items()
            for statistic in own
            for metric, value in statistic.values().items()
        }

    def test_set(self, patients: np.ndarray) -> tuple[Statistics, np.ndarray]:
        cases = np.concatenate([self.cases[patient] for patient in patients])
        groups = np.repeat(np.arange(len(patients)), [len(self.cases[patient]) for patient in patients])
        return {
            (name, ""): [
                *(replace(statistic, counts=statistic.counts[cases]) for statistic in own),
                *self.cosine(self.texts[name][cases], self.references[cases], groups),
            ]
            for name, own in self.statistics.items()
        }, groups

    def cosine(self, texts: np.ndarray, references: np.ndarray, groups: np.ndarray) -> list[Statistic]:
        true = np.array([self.vectors[text] for text in references])
        drafted = [self.vectors.get(text, true[0]) for text in texts]
        return cosine.summarise(Scored("cosine", np.hstack([drafted, true]), np.array([*map(is_empty, texts)]), groups))

    def rows(self, patients: int, settings: Scoring) -> Iterator[tuple[object, ...]]:
        """Draws one test set, and yields each score and difference as the product would print it, with its truth."""
        statistics, groups = self.test_set(self.random.integers(len(self.cases), size=patients))
        estimates = estimate(statistics, groups, settings)
        for (name, _), own in estimates.items():
            for metric, found in own.items():
                yield "score", name, metric, self.truth[name, metric], found.value, *found.interval(), False
        contrasts = [Contrast(system=system, baseline=baseline) for system, baseline in CONTRASTS]
        for row in compare(statistics, estimates, contrasts, groups, settings).itertuples():
            truth = self.truth[row.system, row.metric] - self.truth[row.baseline, row.metric]
            numbers = truth, row.difference, row.ci_low, row.ci_high
            yield "difference", f"{row.system} - {row.baseline}", row.metric, *numbers, row.p < 0.05


def simulate(population: Population, sizes: Sequence[int], sets: int, resamples: int) -> pd.DataFrame:
    """One row for each size, system or contrast, and metric.

    `coverage` is over the printed intervals, and `wrong` is the share of all sets that print one which misses. `width`
    is their mean width over the estimate's true 95% spread, taken as at least 0.0001. `told_apart` is the share of sets
    with p < 0.05.
    """
    keys = ["patients", "kind", "system", "metric"]
    runs = pd.DataFrame(
        [
            (patients, *row)
            for patients in sizes
            for number in range(sets)
            for row in population.rows(patients, Scoring(resamples=resamples, seed=number))
        ],
        columns=[*keys, "truth", "value", "low", "high", "told_apart"],
    )
    runs["printed"], runs["width"] = runs["low"].notna(), runs["high"] - runs["low"]
    runs["wrong"] = (runs["truth"] < runs["low"] - 1e-12) | (runs["truth"] > runs["high"] + 1e-12)
    cells = runs.groupby(keys, sort=False)
    table = cells[["truth", "printed", "wrong", "width", "told_apart"]].mean()
    table["coverage"] = 1 - table["wrong"] / table["printed"]
    table["width"] /= (cells["value"].quantile(0.975) - cells["value"].quantile(0.025)).clip(lower=TIE)
    table.loc[table["printed"] * sets < LEAST_PRINTED, ["coverage", "width"]] = np.nan
    return table.reset_index()


def worst_cases(table: pd.DataFrame) -> pd.DataFrame:
    """The lowest coverage and the greatest width over the systems, for each metric and size."""
    worst = table.groupby(["kind", "metric", "patients"], sort=False).agg({"coverage": "min", "width": "max"})
    return worst.apply(lambda row: "-" if row.isna().any() else "{:.1%} {:.1f}x".format(*row), axis=1).unstack()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--iu", type=Path, help="IU's indiana_reports.csv; without a source, reports are invented")
    parser.add_argument("--arch", type=Path, help="one of ARCH's captions.json")
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--patients", type=int, nargs="+", default=SIZES)
    parser.add_argument("--images", type=int, default=4, help="a patient has from one to this many")
    parser.add_argument("--resamples", type=int, default=Scoring().resamples)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a CSV file for the figures of each system and contrast")
    options = parser.parse_args()
    if options.iu:
        reports = pd.read_csv(options.iu)["findings"].dropna().tolist()
    elif options.arch:
        reports = sorted({entry["caption"] for entry in json.loads(options.arch.read_bytes()).values()})
    else:
        reports = invent_reports(3000, np.random.default_rng(options.seed))
    population = Population(reports, options.images, not options.arch, options.seed)
    table = simulate(population, options.patients, options.sets, options.resamples)
    if options.out:
        table.to_csv(options.out, index=False)
    print(worst_cases(table).to_string())
    equal = table[table["truth"].abs().lt(1e-9) & (table["kind"] == "difference")]
    rare = table[table["coverage"].isna()]
    print(f"Coverage of the seldom printed intervals together: {1 - rare['wrong'].sum() / rare['printed'].sum():.1%}")
    print(f"Sets that print a wrong interval: at most {table['wrong'].max():.1%}")
    print(f"Equal systems told apart: at most {equal['told_apart'].max():.1%}")


if __name__ == "__main__":
    main()
