"""A fine-tuned generator must score far better on its own images than on shuffled ones."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import likecase
from likecase.cohort.phantoms.chest import draw_chest
from likecase.config.generators import Decoding
from likecase.config.load import built_in_strategy
from likecase.config.training import Alignment, FineTuning
from likecase.generation.load import load_generator
from likecase.models.feature_cache import FeatureCache
from likecase.records import Evidence
from likecase.training.finetune import finetune
from likecase.training.generator import TrainingRun, train_generator
from tests.support.generator_zoo import as_spec, drafts_of
from tests.support.tiny_generators import CORPUS, tiny_chat


def phantom_cases(root, patients, seed):
    draw_chest(root, patients, seed)
    films = pd.read_csv(root / "mimic-cxr-2.0.0-metadata.csv.gz").query("ViewPosition != 'LATERAL'")
    paths = {path.stem: path for path in root.rglob("*.jpg")}
    cases = []
    for name in films["dicom_id"]:
        report = paths[name].parent.with_suffix(".txt").read_text()
        if found := re.search(r"FINDINGS:(.*?)IMPRESSION:", report, re.DOTALL):
            ids = {"case_id": name, "group_id": name, "image_hash": name}
            cases.append(Evidence(**ids, image=str(paths[name]), reference=" ".join(found[1].split())))
    truth = pd.read_csv(root / "truth.csv")
    drawn = pd.crosstab(truth["case_id"], truth["observation"])
    return cases, drawn.reindex([case.case_id for case in cases], fill_value=0) > 0


@pytest.mark.slow
def test_an_image_only_generator_reads_unseen_phantoms(tmp_path):
    (train, _), (test, drawn) = phantom_cases(tmp_path / "train", 250, 0), phantom_cases(tmp_path / "test", 60, 1)
    corpus = [*CORPUS, *(case.reference for case in train)]
    language = tiny_chat(tmp_path / "chat", corpus=corpus, hidden_size=64, initializer_range=0.2)
    tower = {"kind": "transformers", "weights": "facebook/dinov2-small"}
    spec = as_spec({"kind": "composed", "tower": tower, "grid": 4, "weights": language["weights"]})
    decoding, cache = Decoding(max_new_tokens=96), FeatureCache(tmp_path / "features")
    aligned, tuned = tmp_path / "aligned", tmp_path / "tuned"
    aligned.mkdir()
    tuned.mkdir()
    run = TrainingRun(spec, built_in_strategy("image-only"), decoding, aligned, tmp_path / "scratch", cache)
    train_generator(run, train, [], Alignment())
    settings = FineTuning(epochs=12, learning_rate=5e-3, lora_rank=32, lora_alpha=32, lora_dropout=0)
    finetune(replace(run, out=tuned), train, [], settings, aligned)

    generator = load_generator(spec, tuned)

    def macro_f1(cases):
        texts = [draft.text for draft in drafts_of(generator, cases, "image-only", decoding, 32, cache=cache)]
        return f1_score(drawn, likecase.label_findings(texts)[drawn.columns] == 1, average="macro", zero_division=0)

    others = [test[index] for index in np.random.default_rng(0).permutation(len(test))]
    shuffled = [
        case.model_copy(update={"image": other.image, "image_hash": other.image_hash})
        for case, other in zip(test, others, strict=True)
    ]
    own, by_chance = macro_f1(test), macro_f1(shuffled)
    print(f"{len(train)} training and {len(test)} unseen films: macro-F1 {own:.2f}, shuffled {by_chance:.2f}")
    assert own - by_chance >= 0.3
