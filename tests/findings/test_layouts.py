"""A report's labels do not depend on how it is laid out, nor on the cohort's putting it on one line."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from likecase.cohort.candidates import tidy
from likecase.findings.labeler import label_findings

STATEMENTS = [
    "No pneumothorax",
    "There is no focal consolidation, large effusion or edema",
    "Cardiomegaly",
    "The heart is not enlarged",
    "Left lower lobe opacity, possibly pneumonia",
    "A fracture is not seen",
    "Right basal atelectasis",
    "Effusion: none seen",
    "Pneumothorax: no",
    "No edema, large right effusion",
    "No Swan-Ganz catheter remains",
    "Mild edema cannot be excluded",
    "Film no. 2 shows a 1.5 cm nodule",
    "The mediastinum is stable",
    "Healed fracture of rib 7",
    "Pleura: no pneumothorax",
    "Edema? No",
    "Apical pleural-parenchymal scarring",
    "A non-calcified nodule",
]
REPORTS = st.lists(st.sampled_from(STATEMENTS), min_size=1, max_size=6)


def prose(statements):
    return " ".join(f"{statement}." for statement in statements)


def assert_reads_like(text, statements):
    assert len(label_findings([prose(statements), text, tidy(text)]).drop_duplicates()) == 1, text


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize("mark", ["", "- ", "-", "* ", "\u2022", "{}. ", "{}) "])
@given(REPORTS, st.sampled_from(["", "."]), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_one_statement_a_line(case, mark, statements, stop, newline):
    lines = [f"{mark.format(number)}{statement}{stop}" for number, statement in enumerate(statements, 1)]
    assert_reads_like(case(newline.join(lines)), statements)


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@given(REPORTS, st.integers(1, 100), st.booleans())
def test_wrapped_at_any_width(case, statements, width, at_hyphens):
    text = textwrap.fill(prose(statements), width, break_long_words=False, break_on_hyphens=at_hyphens)
    assert_reads_like(case(text), statements)


@pytest.mark.parametrize(
    "text",
    [
        "NO LOBAR PNEUMONIA",
        "1. CARDIOMEGALY 2. HAZY VESSELS WHICH MAY BE CROWDED HOWEVER DIFFERENTIAL INCLUDES MILD EDEMA",
        "The lungs are well expanded. The spine is straight. Stable upper mediastinal Small effusions on both sides.",
    ],
)
def test_missing_full_stops_do_not_make_wrapping_matter(text):
    wrapped = [textwrap.fill(text, width, break_long_words=False) for width in range(1, 120)]
    assert len(label_findings([text, *wrapped]).drop_duplicates()) == 1
