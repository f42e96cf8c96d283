import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge

from likecase.cohort.candidates import LONGEST_TEXT
from likecase.config.scoring import Scoring
from likecase.core.errors import UserError
from likecase.scoring.metrics.overlap import bleu, ngram_counts, rouge_l
from likecase.scoring.metrics.tokens import tokenise
from likecase.scoring.score import estimate, score_systems
from tests.support.drafts import system, values

TOKENISATIONS = ["punctuation", "full-stops", "words", "whitespace"]


def sentences(shortest):
    return st.lists(st.sampled_from("abc."), min_size=shortest, max_size=12).map(" ".join)


@given(st.lists(st.tuples(sentences(0), sentences(1)), min_size=1, max_size=8))
def test_values_are_pycocoevalcaps(pairs):
    texts, references = ({index: [pair[side]] for index, pair in enumerate(pairs)} for side in (0, 1))
    corpus = bleu(ngram_counts(pairs)).values()
    assert list(corpus.values()) == pytest.approx(Bleu(4).compute_score(references, texts, 0)[0])
    assert rouge_l(*zip(*pairs, strict=True)) == pytest.approx(list(Rouge().compute_score(references, texts)[1]))


def test_a_third_partys_scores_are_reproduced_with_the_defaults(real_data):
    texts, references, expected = (
        json.loads((real_data / "reference" / f"coco_{name}.json").read_bytes())
        for name in ("predictions", "references", "scores")
    )
    drafts = system("theirs", [texts[key][0] for key in references], [text for [text] in references.values()])
    ours = values(score_systems([drafts], Scoring(resamples=200)), "theirs")
    for name in ("Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "ROUGE_L"):
        assert ours[name.lower().replace("_", "-")] == pytest.approx(expected[name], abs=1e-11)


@pytest.mark.parametrize(
    ("tokenisation", "expected"),
    [
        ("punctuation", "a 2.5 cm ill-defined nodule ( t4 ) , new . no œdème ."),
        ("full-stops", "a 2 5 cm ill defined nodule t4 new . no œdème ."),
        ("words", "a 2.5 cm ill-defined nodule t4 new no œdème"),
        ("whitespace", "A 2.5 cm ill-defined nodule (T4), new.No œde\u0300me."),
    ],
)
def test_tokenisations(tokenisation, expected):
    assert tokenise(" A 2.5\u00a0cm  ill-defined\r\nnodule (T4), new.No œde\u0300me.", tokenisation) == expected


@given(st.text("aB1 2.,:-/()<É\n\u2028", max_size=30), st.sampled_from(TOKENISATIONS))
def test_tokenised_text_stays_as_it_is(text, tokenisation):
    once = tokenise(text, tokenisation)
    assert tokenise(once, tokenisation) == once


def test_the_longest_report_that_a_cohort_accepts_is_scored():
    report = ("肺" * 9 + "。") * (LONGEST_TEXT // 10)
    scores = values(score_systems([system("a", [report[10:]], [report])], Scoring(resamples=200)), "a")
    recall = 1 - 10 / LONGEST_TEXT
    assert scores["rouge-l"] == pytest.approx(2.44 * recall / (recall + 1.44))


def test_a_huge_pair_is_refused_at_once():
    with pytest.raises(UserError, match="too long for ROUGE-L"):
        rouge_l(["word " * 50_000], ["word " * 50_000])


@pytest.mark.parametrize(
    ("text", "tokenisation", "tokens"),
    [
        ("右肺2.5cm结节。CT正常", "punctuation", "右 肺 2.5cm 结 节 . ct 正 常"),
        ("気胸なし、ドレーン。", "words", "気 胸 な し ド レ ー ン"),
        ("ปอดปกติ ไม่มี", "full-stops", "ป อ ด ป ก ติ ไ ม่ มี"),
        ("双肺 清晰", "whitespace", "双肺 清晰"),
        ("A 5 µm café-au-lait spot², ½.", "punctuation", "a 5 µm café-au-lait spot² , ½ ."),
    ],
)
def test_unspaced_scripts_are_split_by_character_and_others_are_not(text, tokenisation, tokens):
    assert tokenise(text, tokenisation) == tokens


def test_chinese_scores_are_pycocoevalcaps_over_characters():
    reference = "双肺纹理清晰未见明显实变影。心影大小形态正常。"
    close = reference.replace("明显", "明确")
    systems = [system(name, [text], [reference]) for name, text in (("exact", reference), ("close", close))]
    scores = score_systems(systems, Scoring(resamples=200))
    assert values(scores, "exact")["bleu-4"] == pytest.approx(1)
    expected = Bleu(4).compute_score({0: [" ".join(reference)]}, {0: [" ".join(close)]}, verbose=0)[0][3]
    assert values(scores, "close")["bleu-4"] == pytest.approx(expected)
    assert values(scores, "close")["rouge-l"] == pytest.approx(1 - 1 / len(reference))


@pytest.mark.parametrize("tokenisation", ["words", "full-stops"])
def test_vowel_signs_stay_in_their_words(tokenisation):
    assert tokenise("दिल की माला", tokenisation) == "दिल की माला"


def test_a_perfect_bleu_allows_for_a_wholly_wrong_draft():
    pairs = [("the heart is normal and both of the lungs are clear today " * 3,) * 2] * 120
    found = estimate({("s", "p"): [bleu(ngram_counts(pairs))]}, np.arange(120), Scoring(resamples=500))
    assert found["s", "p"]["bleu-4"].interval()[0] < 0.98
