import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.rouge.rouge import my_lcs

from benchmarks.consensus import judge
from likecase.consensus.candidates import read_candidate
from likecase.consensus.captions import compose_caption
from likecase.consensus.claims import DENIABLE, Claim, fit_thresholds
from likecase.consensus.draft import Consensus, compose_chest, draft_consensus, tune_consensus
from likecase.consensus.matches import NGRAM_WEIGHTS, NgramMatches, Places, Subsequences, ngrams_after
from likecase.consensus.notices import NOTHING_LIKELY, UNLIKE_ARCHIVE
from likecase.consensus.wording import PHRASES, word_claim
from likecase.findings.clauses import AFFIRMED, DENIED, UNCERTAIN
from likecase.findings.mentions import find_mentions
from likecase.findings.phrases import COVERS, NORMAL
from likecase.findings.targets import SIDES, target_of
from likecase.grounding.support import check_sentences
from likecase.records import Evidence, Neighbour
from likecase.text.sentences import split_sentences

SENTENCES = [
    "The heart is enlarged, with a prosthetic valve.",
    "Mild cardiomegaly.",
    "Heart size is normal.",
    "The cardiomediastinal silhouette is normal.",
    "The lungs are clear.",
    "Patchy opacity and bronchiectasis in the right upper lobe (arrows).",
    "No effusion or pneumothorax.",
    "No pneumothorax.",
    "Small left effusion.",
    "Small effusion.",
    "The effusion is unchanged.",
]
TARGETS = ["Cardiomegaly", "Lung Opacity", "Pleural Effusion", "No Finding"]
CASE = Evidence(case_id="q", group_id="q", image="", image_hash="", reference="")


def neighbours(texts):
    return [Neighbour(case_id=str(row), score=1, text=text) for row, text in enumerate(texts)]


def compose(texts, probabilities, sides=None):
    return compose_chest(neighbours(texts), probabilities, sides or {}, Consensus(word_cost=0.05))[0]


@given(
    st.lists(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=5).map(" ".join), min_size=1, max_size=8),
    st.fixed_dictionaries({name: st.floats(0, 1) for name in TARGETS}),
)
def test_a_report_follows_its_probabilities_and_claims_nothing_else(texts, probabilities):
    pool = neighbours([*texts, "Cardiomegaly, an opacity and an effusion."])
    draft = draft_consensus(CASE, pool, probabilities, {}, Consensus(word_cost=0.05))
    mentions = find_mentions(draft.text)
    assert max(Counter(mention.finding for mention in mentions).values(), default=1) == 1
    stated = {mention.observation: mention.polarity for mention in mentions if mention.polarity != DENIED}
    assert set(stated) == {name for name in TARGETS[:-1] if probabilities[name] >= 0.3}
    assert all(probabilities[name] > 0.5 for name, polarity in stated.items() if polarity == AFFIRMED)
    denied = {target_of(name) for m in mentions if m.polarity == DENIED for name in (m.finding, *m.covers)}
    assert all(probabilities.get(name, 0) < DENIABLE for name in denied)
    assert not any(word in draft.text for word in ("valve", "ild", "mall", "left", "right", "bronch", "(", "unchanged"))
    assert all(support.sources for support in check_sentences(draft.text, draft.neighbours, chest=True))


@pytest.mark.parametrize(
    ("probability", "left", "expected"),
    [
        (0.9, 0.9, "There is a left pleural effusion. No pneumothorax."),
        (0.9, 0.6, "There is a pleural effusion. No pneumothorax."),
        (0.9, 0.05, "There is a pleural effusion. No pneumothorax."),
        (0.4, 0.9, "Possible left pleural effusion. No pneumothorax."),
        (0.2, 0.9, "No pneumothorax."),
    ],
)
def test_wording_follows_the_probability_and_a_side_needs_the_image_and_a_source(probability, left, expected):
    texts = ["Small left effusion. No pneumothorax.", "No effusion or pneumothorax."] * 3
    sides = {"Pleural Effusion": {"left": left, "right": 1 - left, "both": 0}}
    assert compose(texts, {"Pleural Effusion": probability}, sides) == expected


def test_every_finding_has_a_sentence_that_the_labeler_reads_back():
    assert set(PHRASES) == {target_of(name) for name in COVERS if name and name not in NORMAL}
    for target, phrase in PHRASES.items():
        for flat, side in ((flat, side) for flat in (True, False) for side in (None, *SIDES)):
            read = find_mentions(word_claim(Claim(target, flat, side)))
            expected = target, AFFIRMED if flat else UNCERTAIN, side if "{" in phrase else None
            assert {(target_of(m.finding), m.polarity, m.side) for m in read} == {expected}


def test_a_likely_finding_is_stated_though_no_neighbour_has_it():
    assert compose(["The lungs are clear."] * 3, {"Edema": 0.45}) == "Possible pulmonary edema."


def test_any_device_backs_a_support_device():
    pool = neighbours(["No effusion.", "A dual-lead pacemaker and a prosthetic mitral annulus."])
    draft = draft_consensus(CASE, pool, {"Support Devices": 0.9, "Pleural Effusion": 0.2}, {}, Consensus())
    (support,) = check_sentences(draft.text, draft.neighbours, chest=True)
    assert (draft.text, support.sources[0].case_id) == ("There is a support device.", "1")


def test_sentences_come_in_the_neighbours_order():
    sentences = ["The heart is normal in size.", "The lungs are clear.", "There is no pleural effusion."]
    for order in (sentences, sentences[::-1]):
        assert split_sentences(compose([" ".join(order)] * 5, {})) == order


def test_one_long_sentence_does_not_crowd_out_short_ones_that_are_better_together(monkeypatch):
    monkeypatch.setattr("likecase.consensus.compose.BEAM", 1)
    short = "There is no pneumothorax. The heart is normal in size. Bony structures are intact."
    long = "Normal heart and bones without any definite evidence of visible pneumothorax."
    assert read_candidate(long)
    assert compose([short] * 6 + [long] * 5, {}) == short


def test_clinical_notes_give_findings_and_plain_denials():
    notes = [
        "Fever and cough for 5 days. Oxygen saturation was 88%. The film shows bilateral opacities (arrows).",
        "Admitted on day 3 with dyspnoea. A second radiograph in the unit did not show a pneumothorax.",
    ] * 3
    assert compose(notes, {"Lung Opacity": 0.7}) == "There is lung opacity. No pneumothorax."
    assert compose(notes[:1], {"Lung Opacity": 0.2}) == NOTHING_LIKELY


@pytest.mark.parametrize(
    "sentence",
    [
        "Stable normal heart size.",
        "No new effusion.",
        "The right lung is clear.",
        "Lungs are otherwise clear.",
        "No pneumothorax (arrows).",
        "No effusion; bronchiectasis.",
        "The heart is normal in size, with large hila.",
        "The heart is top normal in size.",
        "No pneumothorax after the biopsy.",
        "No opacity at the ___ base.",
        "No effusion on the lateral view.",
    ],
)
def test_a_denial_that_brings_another_claim_is_not_borrowed(sentence):
    assert read_candidate(sentence) is None


def test_matches_are_those_of_pycocoevalcap():
    rng = random.Random(0)
    for _ in range(100):
        draft, *texts = (rng.choices("abc", k=rng.randint(fewest, 40)) for fewest in (1, 0, 0, 0))
        joined, cut = [" ".join(text) for text in texts], rng.randint(0, len(draft))
        head, rest = tuple(draft[:cut]), tuple(draft[cut:])
        order = Subsequences(Places([*joined, "a b c"]), len(joined))
        length = order.growth(order.start, order.extend(order.extend(order.start, head), rest))
        assert length == pytest.approx(np.mean([my_lcs(draft, text) for text in texts]))
        # The draft stands among the texts as its own source, which is left out.
        ngrams, written = NgramMatches(Places([*joined, " ".join(draft)])), set()
        gain = ngrams.add(written, ngrams_after((), head)) + ngrams.add(written, ngrams_after(head[-3:], rest))
        correct = [cook_test(" ".join(draft), cook_refs([text]))["correct"] for text in joined]
        assert gain == pytest.approx(np.mean(correct, axis=0) @ NGRAM_WEIGHTS)


def test_a_threshold_is_half_the_best_f1():
    """Lipton et al. 2014. For probabilities that are uniform, that is (3 - sqrt(5)) / 2."""
    thresholds = fit_thresholds([{"Edema": p, "Fracture": p / 20} for p in np.linspace(0, 1, 1000)])
    assert thresholds["Edema"] == pytest.approx((3 - 5**0.5) / 2, abs=0.02)
    assert thresholds["Fracture"] == DENIABLE


def test_tuning_brings_drafts_to_the_length_of_the_reports():
    sentences = ["The heart is normal.", "The lungs are clear.", "No pleural effusion.", "The bones are intact."]
    pool = neighbours(" ".join(sentences[:count]) for count in [1, 1, 1, 2, 2, 3, 3, 4])
    for count in (2, 4):
        report = " ".join(sentences[:count])
        assert compose_chest(pool, {}, {}, tune_consensus([report], [pool], [{}], [{}]))[0] == report


def test_settings_of_an_earlier_release_keep_their_threshold():
    settings = Consensus.model_validate_json('{"threshold": 0.15, "word_cost": 0.25}')
    assert compose_chest(neighbours(["Edema."]), {"Edema": 0.2}, {}, settings)[0] == "Possible pulmonary edema."


def test_the_benchmark_judges_each_kind_of_statement():
    text = "There is a left pleural effusion. Possible cardiomegaly. The lungs are clear. No pneumothorax."
    assert Counter(judge(text, "Right effusion. A scar.")) == {
        **{("flat findings", True): 1, ("flat observations", True): 1, ("hedged findings", False): 1},
        **{("denials", True): 1, ("denials", False): 1, ("sides", False): 1, ("sides, wherever named", False): 1},
    }


@pytest.mark.parametrize(
    ("captions", "expected", "disagree"),
    [
        (["Seminoma", "Chronic gastritis", "Chronic gastritis."], "Chronic gastritis.", False),
        (["Lipoma", "Invasive ductal carcinoma", "Invasive lobular carcinoma"], "Invasive ductal carcinoma", True),
        (["Seminoma", "Melanoma", "Lipoma"], "Seminoma", True),
        (["Lipoma", "Necrosis", "No necrosis"], "Lipoma", True),
        (["Renal oncocytoma, nested. H&E.", "Nodular melanoma of skin. H&E."], "Renal oncocytoma, nested. H&E.", True),
    ],
)
def test_captions_give_what_most_share_or_the_most_central(captions, expected, disagree):
    draft = draft_consensus(CASE, neighbours(captions), None, {}, Consensus())
    assert (draft.text, draft.neighbours_disagree) == (expected, disagree)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Kein Pneumothorax.", "Großer Pneumothorax.", "Pneumothorax."], ("Kein Pneumothorax.", True)),
        (["右侧气胸。", "未见气胸。心影正常。", "未见气胸。心影正常。"], ("未见气胸。 心影正常。", False)),
    ],
)
def test_in_other_languages_only_whole_sentences_vote(texts, expected):
    assert compose_caption(texts, english=False) == expected


@pytest.mark.parametrize(
    ("probabilities", "hedged"),
    [
        ({"Pleural Effusion": 0.9, "granuloma": 0.6}, " Possible pleural effusion. Possible granulomatous changes."),
        ({"Pleural Effusion": 0.01, "No Finding": 0.99}, ""),
        ({"Support Devices": 0.9, "granuloma": 0.6}, ""),
    ],
)
def test_an_image_unlike_the_archive_gets_hedges_without_sides_and_never_reads_as_normal(probabilities, hedged):
    sides = {"Pleural Effusion": {"left": 0.95}}
    draft = draft_consensus(CASE, neighbours(SENTENCES), probabilities, sides, Consensus(), unlike=True)
    assert draft.text == UNLIKE_ARCHIVE + hedged


@pytest.mark.parametrize(("english", "hedged"), [(True, " It may show: Seminoma."), (False, "")])
def test_outside_the_chest_such_an_image_gets_no_flat_statement_or_denial_either(english, hedged):
    pool = neighbours(["There is no necrosis. Seminoma"] * 3)
    draft = draft_consensus(CASE, pool, None, {}, Consensus(), english, unlike=True)
    assert draft.text == UNLIKE_ARCHIVE + hedged
    assert [support.status for support in check_sentences(draft.text, pool)] == ["supported"] * english
