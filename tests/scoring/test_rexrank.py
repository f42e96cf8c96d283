"""The parts that need CheXbert or RadGraph are in test_clinical.py."""

import numpy as np
import pytest

from likecase.config.metrics import built_in_metrics, find_metrics
from likecase.config.scoring import Published, Scoring
from likecase.scoring.metrics.rexrank import score_bertscore, score_bleu, summarise
from likecase.scoring.metrics.scorer import scorer_of
from likecase.scoring.metrics.summaries import Scored
from likecase.scoring.score import score_systems
from likecase.scoring.statistics.intervals import estimate_all
from tests.support.drafts import NORMAL, system, values

COSTLY = ["rexrank-radgraph", "rexrank-bertscore", "rexrank-sembscore"]
MEANS, SCALES = np.array([[0.53792312, 0.61757256, 0.76479421], [0.30282584, 0.22430938, 0.25394391]])


def scored(systems, text=NORMAL, **settings):
    """`systems` gives each one's [cases, 3] of the costly parts."""
    drafts = [system(name, [text] * len(own), [NORMAL] * len(own)) for name, own in systems.items()]
    numbers = {part: [np.array(own)[:, [place]] for own in systems.values()] for place, part in enumerate(COSTLY)}
    return score_systems(drafts, Scoring(metrics=["rexrank"], resamples=200, **settings), numbers=numbers)


@pytest.mark.parametrize(
    ("text", "reference", "theirs"),
    [
        ("No pleural effusion. Heart size is normal.", "The heart size is normal. No effusion.", 0.7453559924999299),
        ("effusion No", "No effusion.", 0.19180183554164495),
        ("Clear", "Clear", 0.3162277660168379),
        ("Clear", "Lungs are clear .", 0.01574405340649719),
        ("Stable", "No effusion.", 0),
        ("A 2.5 cm nodule,  new.\nNo no no effusion.", "A 2.5 cm nodule, no effusion.", 0.6605782590758164),
    ],
)
def test_bleu_2_is_what_fast_bleu_0_0_90_gave(text, reference, theirs):
    assert score_bleu([text], [reference]) == pytest.approx([theirs])


@pytest.mark.slow
def test_bertscore_is_what_bert_score_0_3_13_gave_with_the_real_model():
    texts = ["No pleural effusion.   Heart size is normal.", "Moderate cardiomegaly.", ""]
    found = score_bertscore(texts, [NORMAL] * 3, Scoring().distilroberta)
    assert list(found) == pytest.approx([0.608208, 0.136743, -5.550156], abs=1e-5)


@pytest.mark.parametrize(("part", "weight"), [(0, 0.37708368), (1, 0.3703001), (2, 0.25261622)])
def test_a_part_one_scale_below_its_mean_adds_its_weight(part, weight):
    found = values(scored({"a": [MEANS, MEANS - SCALES * np.eye(3)[part]]}), "a")
    assert (found["radcliq-v1"], found["radcliq-v1-inverse"]) == pytest.approx((weight / 2, 2 / weight))
    assert found["rexrank-bleu-2"] == 1


def test_an_empty_draft_has_a_raw_zero_in_every_part():
    nothing = [0, -0.8473319 / 0.1526681, 0]
    empty, worst = (values(scored({"a": [own]}, text), "a") for own, text in (([1, 1, 1], "..."), (nothing, NORMAL)))
    assert empty["radcliq-v1"] == pytest.approx(worst["radcliq-v1"]) and empty["rexrank-sembscore"] == 0


def test_the_lower_mean_wins_even_where_its_inverse_is_negative():
    noise = np.random.default_rng(0).normal(0, 0.03, (3, 40, 3))
    published = [Published(source="ReXrank", scores={"Theirs": {"radcliq-v1-inverse": 1.9}})]
    systems = {"poor": noise[0] + MEANS - 0.2, "even": noise[1] + MEANS, "good": noise[2] + MEANS + 0.1}
    scores = scored(systems, contrasts=[{"system": "good", "baseline": "poor"}], published=published)
    assert scores.contrasts.set_index("metric")["gain"].filter(like="radcliq").to_dict() == {"radcliq-v1": True}
    inverse = scores.metrics.query("metric == 'radcliq-v1-inverse'").set_index("system")
    assert inverse.at["good", "ci_high"] < 0 < inverse.at["poor", "ci_low"] and np.isnan(inverse.at["even", "ci_low"])
    assert inverse.at["ReXrank: Theirs", "value"] == 1.9


@pytest.mark.parametrize(("mean", "cases"), [(0.8, 40), (0.5, 100), (0.25, 300)])
def test_both_intervals_hold(mean, cases):
    random, groups, held = np.random.default_rng(0), np.arange(cases), []
    # Most drafts are middling, and a few are nearly right.
    everyone = np.maximum(mean + 0.9 - random.gamma(2, 0.45, 100_000), -1.4)
    truth = {"radcliq-v1": everyone.mean(), "radcliq-v1-inverse": 1 / everyone.mean()}
    for seed in range(200):
        scores = random.choice(everyone, cases)
        statistics = summarise(Scored("rexrank", scores[:, None], np.zeros(cases, bool), groups))
        bounds = {row: own[row].interval() for own in estimate_all(statistics, groups, 400, seed) for row in own}
        held.append([np.nan if np.isnan(low) else low <= truth[row] <= high for row, (low, high) in bounds.items()])
    assert np.nanmean(held, axis=0).min() >= 0.95 and np.isnan(held).mean() < 0.25


def test_it_uses_the_users_models_only_if_they_are_the_leaderboards():
    def sources(**settings):
        scorers = (scorer_of(built_in_metrics()[part], Scoring(**settings)) for part in COSTLY[:2])
        graph, bert = (scorer.models for scorer in scorers)
        return graph["weights"].source, graph["weights"].files, bert["distilroberta"].source

    others = sources(radgraph={"weights": "./xl"}, bertscore_model="./roberta-base")
    assert others == ("StanfordAIMI/RRG_scorers", ["radgraph.tar.gz"], "distilbert/distilroberta-base")
    own = sources(radgraph={"model_type": "radgraph", "weights": "./old"}, bertscore_model="./distilroberta-base")
    assert own == ("./old", ["radgraph.tar.gz"], "./distilroberta-base")


@pytest.mark.parametrize("name", [name for name, entry in built_in_metrics().items() if entry.parts])
def test_parts_are_scored_before_what_is_derived_from_them(name):
    assert list(find_metrics([name], {})) == [*built_in_metrics()[name].parts, name]
