"""Measures consensus, confidence, affirmed concepts, the support check and novelty on IU X-ray, over split seeds.

Usage: LIKECASE_TEST_DATA=FOLDER python benchmarks/grounding.py IU_KAGGLE_FOLDER WORK_FOLDER [--split val]

WORK_FOLDER keeps the cohorts and the image features between runs, and receives the drafts.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from iu_mesh import NOT_INDEXED, mesh_labels
from PIL import Image
from planted_errors import FAULTS, SOUND, Planter

from likecase.baselines.constant import draft_constant
from likecase.baselines.copy import draft_copy
from likecase.cohort.build import build_cohort
from likecase.cohort.folds import UNSEEN
from likecase.cohort.store import CASES, cases_of, read_cases
from likecase.config.concepts import Concepts
from likecase.config.datasets import Dataset
from likecase.config.encoders import PairedEncoder, TransformersEncoder
from likecase.config.grounding import Grounding
from likecase.config.retrieval import Retrieval
from likecase.config.scoring import Scoring
from likecase.core.hashing import hash_file
from likecase.core.vectors import unit_rows
from likecase.embeddings.extract import extract_features
from likecase.findings.labeler import present
from likecase.grounding.confidence import case_score
from likecase.grounding.fit import fit_grounding
from likecase.grounding.grounder import Grounder
from likecase.grounding.novelty import Novelty, fit_novelty
from likecase.grounding.support import check_sentences
from likecase.models.feature_cache import FeatureCache
from likecase.records import Draft, Neighbour, write_drafts
from likecase.retrieval.index import build_index
from likecase.retrieval.probes import Probes
from likecase.retrieval.ranking import index_by_findings
from likecase.retrieval.search import find_neighbours
from likecase.scoring.bootstrap import resample
from likecase.scoring.labels import label_f1
from likecase.scoring.overlap import bleu
from likecase.scoring.statistic import Statistic, mean, ratio
from likecase.scoring.tokens import tokenise

VISION = TransformersEncoder.model_validate({"weights": "facebook/dinov2-small"})
TEXT = {
    "source": "sentence-transformers/all-MiniLM-L6-v2",
    "files": ["config.json", "model.safetensors", "tokenizer*.json", "special_tokens_map.json", "vocab.txt"],
}
LATERALS = 400
RESAMPLES = 10_000
CHECKS = ("drafts", "concepts", "support", "novelty")

Measured = Iterator[tuple[str, Statistic]]


@dataclass
class Run:
    """One split seed, with everything that has been fitted on it in `folder`."""

    seed: int
    cases: pd.DataFrame
    embeddings: np.ndarray
    scored: np.ndarray
    folder: Path

    @property
    def queries(self) -> pd.DataFrame:
        return self.cases[self.scored]

    @property
    def train(self) -> pd.DataFrame:
        return self.cases[self.cases["split"] == "train"]

    def new_folder(self, name: str) -> Path:
        (self.folder / name).mkdir()
        return self.folder / name

    def by_image(self) -> list[list[Neighbour]]:
        return find_neighbours(self.folder, self.queries, self.embeddings[self.scored], Retrieval().k, "patient")


def embed(images: pd.DataFrame, work: Path) -> np.ndarray:
    cache = FeatureCache(work / "features")
    if cache.missing(images["image_hash"]):
        from likecase.encoders.load import load_encoder

        extract_features(images, lambda: load_encoder(VISION), cache, batch_size=16, workers=2)
    return unit_rows(cache.get(images["image_hash"].tolist()))


def cohort(iu: Path, work: Path, seed: int) -> pd.DataFrame:
    folder = work / f"cohort-{seed}"
    if not (folder / CASES).exists():
        folder.mkdir(parents=True, exist_ok=True)
        build_cohort(Dataset(format="iu", seed=seed), iu, folder, memo=work / "hashes.json", cache=work, workers=2)
    return read_cases(folder)


def strangers(iu: Path, data: Path, work: Path) -> dict[str, np.ndarray]:
    views = pd.read_csv(iu / "indiana_projections.csv").merge(pd.read_csv(iu / "indiana_reports.csv"), on="uid")
    laterals = views[views["findings"].notna() & (views["projection"] == "Lateral")].sample(LATERALS, random_state=0)
    slides = []
    for name in pd.read_csv(data / "atlas/cases.csv")["image"]:
        slides.append(grey := work / "grey" / f"{Path(name).stem}.png")
        if not grey.exists():
            grey.parent.mkdir(exist_ok=True)
            Image.open(data / "atlas" / name).convert("L").save(grey)
    paths = {
        "lateral views": [iu / "images/images_normalized" / name for name in laterals["filename"]],
        "slides": slides,
    }
    return {
        kind: embed(pd.DataFrame({"image": map(str, files), "image_hash": map(hash_file, files)}), work)
        for kind, files in paths.items()
    }


def f1(name: str, predicted: np.ndarray, true: np.ndarray, among: np.ndarray) -> Statistic:
    hits, claims = (predicted & true).sum(axis=1), predicted.sum(axis=1) + true.sum(axis=1)
    return ratio(name, 2 * hits * among, claims * among)


def measure_drafts(run: Run, codes: pd.Series, work: Path) -> Measured:
    folder, queries, embeddings = run.new_folder("grounding"), run.queries, run.embeddings[run.scored]
    index = run.new_folder("probes")
    index_by_findings(run.cases, run.embeddings, index)
    fit_grounding(run.cases, run.embeddings, index, folder, Grounding())
    grounder, by_image = Grounder(folder), run.by_image()
    by_findings = Probes(folder).search(queries, embeddings, Retrieval().k, "patient")
    print(f"seed {run.seed}: {len(queries)} cases, {grounder.fitted.consensus}", flush=True)

    def copies(neighbours: Sequence[list[Neighbour]]) -> list[Draft]:
        pairs = zip(cases_of(queries), neighbours, strict=True)
        return draft_copy([case.model_copy(update={"neighbours": found}) for case, found in pairs])

    systems = {
        "constant": draft_constant(queries, run.train, run.seed),
        "copy": copies(by_image),
        "copy by findings": copies(by_findings),
        "consensus": grounder.check(grounder.consensus(queries, embeddings), queries, embeddings, by_image),
    }
    write_drafts(work / f"consensus-{run.seed}.jsonl", systems["consensus"])
    true, own_codes = present(queries["text"]), codes[queries["case_id"]]
    for system, drafts in systems.items():
        predicted = present([draft.text for draft in drafts])
        pairs = [tuple(tokenise(text, Scoring().tokenisation) for text in (d.text, d.reference)) for d in drafts]
        yield system, bleu(pairs)
        yield system, label_f1("findings", predicted, true)
        indexed = (own_codes != NOT_INDEXED).to_numpy()
        yield system, f1("mesh-micro-f1-13", predicted[:, :13], mesh_labels(own_codes), indexed)

    drafts = systems["consensus"]
    confidence, predicted = np.array([draft.confidence for draft in drafts]), present([d.text for d in drafts])
    for name, among in {"all": np.full(len(true), True), "abnormal": ~true[:, -1]}.items():
        surer = confidence > np.median(confidence[among])
        yield "surer half", f1(f"micro-f1-14, {name} references", predicted, true, among & surer)
        yield "other half", f1(f"micro-f1-14, {name} references", predicted, true, among & ~surer)
    yield "consensus", mean("confidence", confidence)
    yield "consensus", mean("case-f1", [case_score(draft.text, draft.reference, True) for draft in drafts])


def measure_concepts(run: Run) -> Measured:
    from likecase.concepts.affirmed import affirmed_hits, affirmed_vocabulary
    from likecase.concepts.decompose import decompose
    from likecase.concepts.store import top_concepts
    from likecase.concepts.vocabulary import build_vocabulary
    from likecase.encoders.heads import project_embeddings
    from likecase.encoders.load import load_encoder
    from likecase.training.pairing import train_heads

    spec, heads = PairedEncoder.model_validate({"vision": VISION, "text": TEXT}), run.new_folder("heads")
    train_heads(spec, run.cases, run.embeddings, heads)
    encoder, projected, settings = load_encoder(spec, heads), project_embeddings(run.embeddings, heads), Concepts()
    for name, build in {"affirmed": affirmed_vocabulary, "paper's": build_vocabulary}.items():
        vocabulary, folder = list(build(run.train["text"], settings.vocabulary_size)["concept"]), run.new_folder(name)
        decompose(
            run.cases, projected, vocabulary, encoder.embed_texts(vocabulary).cpu().numpy(), settings.lambda_, folder
        )
        texts, groups = run.queries["text"].tolist(), run.queries["group_id"].tolist()
        hits = affirmed_hits(top_concepts(folder, run.queries["case_id"], settings.top), texts, groups)
        commonest = affirmed_hits([vocabulary[: settings.top]] * len(texts), texts, groups)
        yield f"{name} concepts", ratio("affirmed-precision", hits["hits"], hits["named"])
        yield f"{name}, shuffled", ratio("affirmed-precision", hits["shuffled_hits"], hits["shuffled_named"])
        yield f"{name}, commonest", ratio("affirmed-precision", commonest["hits"], commonest["named"])


def measure_support(run: Run, codes: pd.Series) -> Measured:
    planter = Planter(dict(zip(run.queries["case_id"], run.queries["text"], strict=True)), codes.to_dict(), run.seed)
    made, flagged = (pd.DataFrame(0, index=range(len(run.queries)), columns=[*FAULTS, *SOUND]) for _ in range(2))
    for row, neighbours in enumerate(run.by_image()):
        for kind, sentence in planter.sentences(neighbours):
            made.loc[row, kind] = 1
            flagged.loc[row, kind] = int(any(one.flagged for one in check_sentences(sentence, neighbours, chest=True)))
    groups = {"all planted errors": FAULTS, "all sound sentences": SOUND} | {kind: (kind,) for kind in made}
    for name, kinds in groups.items():
        yield name, ratio("flagged", flagged[list(kinds)].sum(axis=1), made[list(kinds)].sum(axis=1))


def measure_novelty(run: Run, others: dict[str, np.ndarray]) -> dict[str, float]:
    folder = run.new_folder("novelty")
    fit_novelty(run.train, run.embeddings[run.cases["split"] == "train"], Grounding().unlike_share, folder)
    images = {"frontal views": run.embeddings[run.scored], **others}
    return {kind: Novelty(folder).unlike(rows, np.full(len(rows), UNSEEN)).mean() for kind, rows in images.items()}


def summarise(runs: Sequence[tuple[pd.Series, list[tuple[str, Statistic]]]]) -> None:
    """Means over seeds. A patient is resampled with all its cases of all seeds, since the seeds' splits overlap."""
    groups = pd.factorize(pd.concat([group_ids for group_ids, _ in runs]))[0]
    edges = np.cumsum([0, *(len(group_ids) for group_ids, _ in runs)])
    names, padded = [], []
    for start, end, (_, measured) in zip(edges, edges[1:], runs, strict=False):
        for name, statistic in measured:
            names.append(name)
            padded.append(Statistic(np.pad(statistic.counts, ((start, edges[-1] - end), (0, 0))), statistic.finish))
    # Each entry is a mean over the seeds, followed by the same in every resample.
    means: dict[tuple[str, str], np.ndarray] = {}
    for name, statistic, draws in zip(names, padded, resample(padded, groups, RESAMPLES, 0), strict=True):
        for metric, value in statistic.values().items():
            means[metric, name] = means.get((metric, name), 0) + np.append(value, draws[metric]) / len(runs)
    for ours, theirs in [
        ("consensus", "copy"),
        ("consensus", "constant"),
        ("copy by findings", "copy"),
        ("surer half", "other half"),
        ("affirmed concepts", "affirmed, shuffled"),
    ]:
        for metric in [metric for metric, name in means if name == ours and (metric, theirs) in means]:
            means[metric, f"{ours} - {theirs}"] = means[metric, ours] - means[metric, theirs]
    for (metric, name), values in sorted(means.items(), key=lambda item: item[0][0]):
        if metric not in ("bleu-1", "bleu-2", "bleu-3") and not metric.endswith("-5"):
            low, high = np.percentile(values[1:], [2.5, 97.5])
            print(f"{metric:34} {name:40} {values[0]:7.3f}  [{low:.3f}, {high:.3f}]")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("iu", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--checks", choices=CHECKS, nargs="+", default=CHECKS)
    options = parser.parse_args()
    if not os.environ.get("LIKECASE_TEST_DATA"):
        sys.exit("Set LIKECASE_TEST_DATA to the folder of real data that docs/development.md describes.")
    iu, work, checks = options.iu.resolve(), options.work.resolve(), options.checks
    work.mkdir(parents=True, exist_ok=True)
    mesh = pd.read_csv(iu / "indiana_reports.csv", dtype=str).set_index("uid")["MeSH"]
    others = strangers(iu, Path(os.environ["LIKECASE_TEST_DATA"]), work) if "novelty" in checks else {}

    runs, unlike = [], []
    for seed in options.seeds:
        cases = cohort(iu, work, seed)
        codes = pd.Series(mesh[cases["study_id"]].to_numpy(), cases["case_id"])
        with tempfile.TemporaryDirectory(dir=work) as folder:
            run = Run(seed, cases, embed(cases, work), (cases["split"] == options.split).to_numpy(), Path(folder))
            build_index(run.train, run.embeddings[cases["split"] == "train"], run.folder)
            measured = [
                *(measure_drafts(run, codes, work) if "drafts" in checks else ()),
                *(measure_concepts(run) if "concepts" in checks else ()),
                *(measure_support(run, codes) if "support" in checks else ()),
            ]
            runs.append((run.queries["group_id"], measured))
            if others:
                unlike.append(measure_novelty(run, others))
    if runs[0][1]:
        summarise(runs)
    if unlike:
        print("\nFlagged as unlike the archive", pd.DataFrame(unlike).agg(["mean", "min", "max"]).round(3), sep="\n")


if __name__ == "__main__":
    main()
