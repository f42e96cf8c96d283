from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from likecase.baselines.consensus.compose import choose_targets
from likecase.baselines.consensus.draft import Consensus, compose_chest
from likecase.baselines.consensus.notices import DISAGREE, NOTHING_SHARED
from likecase.baselines.consensus.one_image import stands_alone
from likecase.baselines.consensus.shared import compose_shared, compose_verbatim
from likecase.findings.mentions import find_mentions
from likecase.records import Neighbour
from likecase.text.sentences import split_sentences

SENTENCES = [
    "The heart is enlarged.",
    "Mild cardiomegaly.",
    "Heart size is normal.",
    "The cardiomediastinal silhouette is normal.",
    "The lungs are clear.",
    "Patchy opacity.",
    "No effusion or pneumothorax.",
    "No pneumothorax.",
    "Small left effusion.",
    "Small effusion.",
    "The effusion is unchanged.",
]
TARGETS = ["Cardiomegaly", "Lung Opacity", "Pleural Effusion", "No Finding"]


def compose(texts, probabilities):
    pool = [Neighbour(case_id=str(row), score=1, text=text) for row, text in enumerate(texts)]
    return compose_chest(pool, probabilities, Consensus(threshold=0.3, word_cost=0.05))


@given(
    st.lists(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=5).map(" ".join), min_size=1, max_size=8),
    st.fixed_dictionaries({name: st.floats(0, 1) for name in TARGETS}),
)
def test_a_report_never_repeats_or_contradicts_itself_or_its_probabilities(texts, probabilities):
    text, sources = compose(texts, probabilities)
    mentions = find_mentions(text)
    assert max(Counter(mention.finding for mention in mentions).values(), default=1) == 1
    assert not {m.finding for m in mentions if m.polarity} & {name for m in mentions for name in m.covers}
    for mention in mentions:
        assert bool(mention.polarity) == (probabilities.get(mention.observation, 0) >= 0.3)
        assert any(split_sentences(text)[mention.sentence] in source.text for source in sources)


def test_a_likely_finding_is_stated_without_a_neighbours_side():
    texts = ["Small left effusion. No pneumothorax."] * 5 + ["Small effusion."]
    assert set(split_sentences(compose(texts, {"Pleural Effusion": 0.9})[0])) == {"Small effusion.", "No pneumothorax."}


def test_one_long_sentence_does_not_crowd_out_short_ones_that_are_better_together(monkeypatch):
    monkeypatch.setattr("likecase.baselines.consensus.compose.BEAM", 1)
    short = "There is no pneumothorax. The heart is normal in size. Bony structures are intact."
    long = "Normal heart and bones without any visible pneumothorax on this single frontal film."
    text, _ = compose([short] * 6 + [long] * 5, {"No Finding": 1})
    assert set(split_sentences(text)) == set(split_sentences(short))


def test_a_finding_that_loses_to_no_finding_is_neither_stated_nor_denied():
    assert choose_targets({"Edema": 0.35, "No Finding": 0.6}, 0.3) == (set(), {"Edema"})


@pytest.mark.parametrize(
    "sentence",
    [
        "Stable cardiomegaly.",
        "The effusion has increased.",
        "Edema is worse than on the prior film.",
        "A 4mm nodule.",
        "A fracture of the sixth rib.",
        "This may be pneumonia.",
        "Lungs are otherwise clear.",
        "Opacity at the ___ base.",
    ],
)
def test_what_one_image_cannot_support_is_not_borrowed(sentence):
    assert not stands_alone(sentence)


@pytest.mark.parametrize(
    ("captions", "expected"),
    [
        (["Chronic gastritis", "Chronic gastritis.", "Seminoma"], "Chronic gastritis."),
        (
            ["Invasive ductal carcinoma, breast", "Invasive lobular carcinoma, breast", "Breast fibroadenoma"],
            "The similar cases disagree. They share: Invasive, carcinoma, breast.",
        ),
        (["Seminoma", "Melanoma", "Lipoma"], "The similar cases disagree. They share no description."),
        (["Necrosis", "No necrosis", "Lipoma"], "The similar cases disagree. They share no description."),
    ],
)
def test_captions_keep_to_what_most_share(captions, expected):
    assert " ".join(compose_shared(captions)) == expected


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Kein Pneumothorax.", "Großer Pneumothorax.", "Pneumothorax."], [DISAGREE, NOTHING_SHARED]),
        (["未见气胸。心影正常。", "未见气胸。心影正常。", "右侧气胸。"], ["未见气胸。", "心影正常。"]),
        (["Kein Erguss. Herz groß.", "Kein Erguss. Lunge frei."], [DISAGREE, "Kein Erguss."]),
    ],
)
def test_in_other_languages_only_whole_sentences_vote(texts, expected):
    assert compose_verbatim(texts) == expected
