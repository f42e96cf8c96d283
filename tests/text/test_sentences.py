import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from likecase.text.sentences import sentence_spans, split_sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A 1.5 cm nodule. It is new.", ["A 1.5 cm nodule.", "It is new."]),
        ("Told Dr. Doe at 3 p.m. today. No change.", ["Told Dr. Doe at 3 p.m. today.", "No change."]),
        ("Scar vs. Atelectasis, e.g. At the base.", ["Scar vs. Atelectasis, e.g. At the base."]),
        ("Many H. pylori in hepatitis B. See Fig. 2.", ["Many H. pylori in hepatitis B.", "See Fig. 2."]),
        ("1. Big heart. 2. Small lungs.", ["Big heart.", "Small lungs."]),
        ("IMPRESSION: 1) Big heart\n 2) Small lungs", ["IMPRESSION:", "Big heart", "Small lungs"]),
        ("A break in rib\n7. Lungs clear.", ["A break in rib 7.", "Lungs clear."]),
        ("- Big heart\n- Small lungs", ["Big heart", "Small lungs"]),
        ("There is no\r\n large effusion\r\n\r\nBig heart", ["There is no large effusion", "Big heart"]),
        ("big heart . 2 . small lungs .", ["big heart .", "small lungs ."]),
        ("Big heart.Small lungs.. Why?", ["Big heart.", "Small lungs..", "Why?"]),
        (" . \n", []),
    ],
)
def test_sentences(text, expected):
    assert split_sentences(text) == expected


@given(st.text(alphabet="ab C.12)\n-:", max_size=60))
def test_spans_are_ordered_and_lose_no_letter(text):
    spans = sentence_spans(text)
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
    kept = "".join(text[start:end] for start, end in spans)
    assert list(filter(str.isalpha, kept)) == list(filter(str.isalpha, text))


@pytest.mark.parametrize("unit", [".", " ", "\n", "a. ", "1 ", "Dr. "])
def test_long_input_takes_linear_time(unit):
    started = time.process_time()
    split_sentences(unit * 50_000 + "x")
    assert time.process_time() - started < 2
