import time

import pytest

from likecase.consensus.notices import NOTHING_LIKELY
from likecase.grounding.support import check_sentences, check_support
from likecase.records import Draft, Neighbour

CHEST = [
    "The heart is enlarged. Small left effusion. No pneumothorax. The trachea is midline.",
    "Heart size is normal. The lungs are clear. A clip lies in the right axilla.",
    "Normal cardiac silhouette. No pneumothorax.",
]


def neighbours(texts):
    return [Neighbour(case_id=f"n{row}", score=0.9, text=text) for row, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("sentence", "status"),
    [
        ("Pleural fluid is seen on the left.", "supported"),
        ("There is an effusion.", "supported"),
        ("No consolidation.", "supported"),
        ("Midline trachea.", "supported"),
        ("Cardiomegaly.", "disputed"),
        ("A rib fracture.", "unsupported"),
        ("No pneumothorax, but a huge goitre.", "unsupported"),
        ("There is a pneumothorax.", "contradicted"),
        ("Small right effusion.", "contradicted"),
        ("A clip lies in the left axilla.", "contradicted"),
        ("The trachea is not midline.", "contradicted"),
        ("The lungs are not clear.", "contradicted"),
        ("A lung nodule.", "contradicted"),
    ],
)
def test_chest_sentences(sentence, status):
    (support,) = check_sentences(sentence, neighbours(CHEST))
    assert support.status == status
    assert support.flagged == (status in ("unsupported", "contradicted"))


@pytest.mark.parametrize("text", CHEST)
def test_a_neighbours_own_report_is_linked_to_it(text):
    for support in check_sentences(text, neighbours(CHEST)):
        assert not support.flagged
        assert support.sources[0].sentence == support.sentence


def test_a_concept_backs_a_sentence_but_never_against_a_neighbour():
    text, concepts = "A rib fracture. A large pneumothorax.", ["rib fracture", "large pneumothorax"]
    draft = Draft(case_id="q", group_id="q", image="", image_hash="", reference="", text=text, concepts=concepts)
    fracture, pneumothorax = check_support(draft, neighbours(CHEST)).support
    assert (fracture.status, fracture.concepts) == ("supported", ["rib fracture"])
    assert [source.case_id for source in pneumothorax.against] == ["n0", "n2"]
    assert pneumothorax.flagged
    assert draft.support is None


def test_captions_are_compared_by_their_words():
    found = neighbours(["Invasive ductal carcinoma of the breast, without necrosis."])
    text = f"The breast shows ductal carcinomas. Invasive lobular carcinoma. Necrosis. {NOTHING_LIKELY}"
    assert [s.status for s in check_sentences(text, found)] == ["supported", "unsupported", "contradicted"]


def test_without_evidence_nothing_is_supported():
    assert [support.status for support in check_sentences("Mild edema.", [])] == ["unsupported"]
    assert check_sentences("", neighbours(CHEST)) == []


@pytest.mark.parametrize("joint", [". ", "; "])
def test_a_very_long_text_is_checked_against_itself_in_linear_time(joint):
    def seconds(count):
        text = joint.join(
            f"Left effusion {count + row}{joint}Marker w{count + row} overlies it" for row in range(count)
        )
        start = time.process_time()
        assert not any(support.flagged for support in check_sentences(text, neighbours([text]), chest=True))
        return time.process_time() - start

    assert seconds(1600) < 10 * seconds(400)
