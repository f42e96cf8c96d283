"""Do the 95% intervals cover the truth, and are equally good systems left alone?

Test sets are drawn from a population of patients whose true scores are known. A patient has one report and several
images. A draft is some patient's report, now and then the right one, and a patient's images mostly get the same draft.
Five sets of drafts are dealt to five systems anew for each patient, so the systems differ and are exactly equally good.

    python benchmarks/intervals.py --iu PATH/TO/indiana_reports.csv
"""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from likecase.config.scoring import Scoring
from likecase.findings.labeler import label_findings
from likecase.records import Draft
from likecase.scoring.columns import DESCRIPTIVE
from likecase.scoring.contrasts import LADDER, plan_contrasts
from likecase.scoring.measures import Measures
from likecase.scoring.score import compare, estimate

SYSTEMS = ["copy", *(f"model/zero-shot/{strategy}" for strategy in LADDER)]
SAME_FINDINGS, OWN_DRAFT = 0.3, 0.3
# A two-sided test at 5% finds a difference of this many standard errors four times in five.
DETECTABLE = 1.96 + 0.84
PREVALENCES = {
    "cardiomegaly": 0.15,
    "pleural effusion": 0.12,
    "atelectasis": 0.1,
    "pulmonary edema": 0.05,
    "consolidation": 0.03,
    "pneumothorax": 0.01,
    "a rib fracture": 0.01,
}


def invent_reports(count: int, random: np.random.Generator) -> list[str]:
    def sentence(finding: str, prevalence: float) -> str:
        if random.random() < prevalence:
            return random.choice(["There is {}.", "The film shows {}.", "We again see {} today."]).format(finding)
        return random.choice(["", "There is no {}.", "No sign of {}."]).format(finding.removeprefix("a "))

    return [" ".join(["Frontal view.", *(sentence(*item) for item in PREVALENCES.items())]) for _ in range(count)]


def draft_population(reports: list[str], images: np.ndarray, random: np.random.Generator) -> list[list[Draft]]:
    findings = [row.tobytes() for row in label_findings(reports).isin([1, -1]).to_numpy()]
    alike = defaultdict(list)
    for report, found in zip(reports, findings, strict=True):
        alike[found].append(report)

    def pick(patient: int) -> str:
        pool = alike[findings[patient]] if random.random() < SAME_FINDINGS else reports
        return pool[random.integers(len(pool))]

    population: list[list[Draft]] = [[] for _ in SYSTEMS]
    for drafts in population:
        for patient, report in enumerate(reports):
            shared = pick(patient)
            for _ in range(images[patient]):
                text = pick(patient) if random.random() < OWN_DRAFT else shared
                ids = {"case_id": str(len(drafts)), "group_id": str(patient), "image": "", "image_hash": ""}
                drafts.append(Draft(**ids, reference=report, text=text))
    return population


def simulate(reports: list[str], sets: int, patients: int, most_images: int, resamples: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    images = random.integers(1, most_images + 1, len(reports))
    population = draft_population(reports, images, random)
    measures = Measures(population, Scoring(metrics=["bleu", "rouge", "findings"]), None, None, None)
    kinds = [
        replace(kind[0], counts=np.stack([statistic.counts for statistic in kind]))
        for kind in zip(*map(measures.statistics, population), strict=True)
        if DESCRIPTIVE.isdisjoint(kind[0].values())
    ]
    truth = {metric: value for kind in kinds for metric, value in kind.finish(kind.counts.sum(axis=(0, 1))).items()}
    starts, contrasts, rows = np.cumsum(images) - images, plan_contrasts(SYSTEMS, None), []
    for number in range(sets):
        drawn = random.integers(len(reports), size=patients)
        groups = np.repeat(np.arange(patients), images[drawn])
        cases = np.concatenate([starts[patient] + np.arange(images[patient]) for patient in drawn])
        dealt = random.permuted(np.tile(np.arange(len(SYSTEMS)), (patients, 1)), axis=1)[groups]
        statistics = {
            (system, ""): [replace(kind, counts=kind.counts[dealt[:, place], cases]) for kind in kinds]
            for place, system in enumerate(SYSTEMS)
        }
        settings = Scoring(resamples=resamples, seed=number)
        estimates = estimate(statistics, groups, settings)
        told_apart = compare(statistics, estimates, contrasts, groups, settings).groupby("metric")["significant"].any()
        for metric, (value, low, high, _) in estimates[SYSTEMS[0], ""].items():
            difference = estimates[SYSTEMS[1], ""][metric].value - value
            rows.append((metric, low <= truth[metric] <= high, told_apart[metric], difference))
    runs = pd.DataFrame(rows, columns=["metric", "covered", "told_apart", "difference"]).groupby("metric", sort=False)
    return pd.DataFrame(
        {
            "truth": pd.Series(truth, dtype=float),
            "coverage": runs["covered"].mean(),
            "told_apart": runs["told_apart"].mean(),
            "detectable_gain": DETECTABLE * runs["difference"].std(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--iu", type=Path, help="IU's indiana_reports.csv; without it, reports are invented")
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--patients", type=int, default=300)
    parser.add_argument("--images", type=int, default=4, help="a patient has from one to this many")
    parser.add_argument("--resamples", type=int, default=Scoring().resamples)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.iu:
        reports = pd.read_csv(options.iu)["findings"].dropna().tolist()
    else:
        reports = invent_reports(3000, np.random.default_rng(options.seed))
    table = simulate(reports, options.sets, options.patients, options.images, options.resamples, options.seed).round(4)
    print(json.dumps(table.to_dict("index")) if options.json else table.to_string())


if __name__ == "__main__":
    main()
