"""How often concepts are right: their affirmed precision, the same with the images shuffled, and their number.

    python benchmarks/concepts.py results/concepts/predicted/NAME... [--split val]

A folder of `results/indices/findings/` will do too: concepts are then predicted, with the default settings, from the
cohort and the embeddings behind it. Several folders, such as those of five split seeds, are averaged.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from likecase.artefacts.record import RECORD, Record
from likecase.cohort.store import read_cases, select_cases, with_signatures
from likecase.concepts.affirmed import affirmed_bigrams, affirmed_hits, affirmed_vocabulary
from likecase.concepts.predicted import ConceptProbes, fit_concepts
from likecase.concepts.store import FILE, top_concepts
from likecase.config.concepts import Concepts
from likecase.drafting.replay import Replay
from likecase.embeddings.store import read_embeddings

DEFAULTS = Concepts()


def finished_job(folder: Path) -> Replay:
    record = Record.model_validate_json((folder / RECORD).read_bytes())
    return Replay(record, folder, results=folder.resolve().parents[record.folder.count("/")])


def predict(cases: pd.DataFrame, scored: pd.DataFrame, embeddings: Path) -> list[list[str]]:
    seen = cases[cases["split"] != "test"]
    vocabulary = list(affirmed_vocabulary(seen["text"][seen["split"] == "train"], DEFAULTS.vocabulary_size)["concept"])
    with tempfile.TemporaryDirectory() as folder:
        fit_concepts(seen, read_embeddings(embeddings, seen["case_id"]), vocabulary, affirmed_bigrams, Path(folder))
        probes = ConceptProbes(Path(folder), seen)
    return probes.top_concepts(scored, read_embeddings(embeddings, scored["case_id"]), DEFAULTS.top)


def measure(folder: Path, split: str) -> dict[str, float]:
    job = finished_job(folder)
    cases = with_signatures(read_cases(job.parent("cohort")), job.parent("cohort"))
    scored = select_cases(cases, split)
    if (folder / FILE).exists():
        named = top_concepts(folder, scored["case_id"], DEFAULTS.top)
    else:
        named = predict(cases, scored, job.parent("embeddings"))
    sums = affirmed_hits(named, list(scored["text"]), list(scored["group_id"])).sum()
    return {
        "cases": len(scored),
        "precision": sums["hits"] / sums["named"],
        "images shuffled": sums["shuffled_hits"] / sums["shuffled_named"],
        "concepts an image": sums["named"] / len(scored),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    asked = parser.parse_args()
    table = pd.DataFrame({folder.name: measure(folder, asked.split) for folder in asked.folders}).T
    print(pd.concat([table, table.agg(["mean", "std"])]).round(3).to_string())


if __name__ == "__main__":
    main()
