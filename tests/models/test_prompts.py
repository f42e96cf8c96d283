import pytest
from hypothesis import given
from hypothesis import strategies as st

from likecase.config.load import built_in, built_in_strategy, resolve
from likecase.core.errors import UserError
from likecase.models.prompts import build_prompt, write_prompt
from likecase.records import Evidence, Neighbour


def case(*reports, concepts=("pleural effusion", "heart size")):
    neighbours = [Neighbour(case_id=str(number), score=0.5, text=text) for number, text in enumerate(reports)]
    ids = {"case_id": "c", "group_id": "g", "image": "", "image_hash": ""}
    return Evidence(**ids, reference="SECRET", concepts=list(concepts), neighbours=neighbours)


def prompt(evidence, strategy, limit=10_000):
    return build_prompt(evidence, built_in_strategy(strategy), lambda text: list(text.encode()), limit)


def test_the_four_prompts_of_table_1():
    texts = [
        prompt(case("Clear lungs.", "Big\nheart."), name).text for name in ("image-only", "concepts", "rag", "cemrag")
    ]
    assert texts == [
        "Provide a description of the findings in the radiology image.",
        "Provide a description of the findings in the radiology image given these possible keywords: "
        "pleural effusion, heart size",
        "Provide a description of the findings in the radiology image given these similar image findings: "
        "1) Clear lungs., 2) Big heart.",
        "### TASK\nWrite the report of the radiology image taking information from similar FINDINGS. Consider as more "
        "relevant sentences that contain any of the KEYWORDS in the FINDINGS.\n\n"
        "### KEYWORDS: pleural effusion, heart size\n### FINDINGS\n1. Clear lungs\n2. Big heart\n### END FINDINGS\n"
        "Write a paragraph with only the report relying in detail on the FINDINGS.",
    ]


@pytest.mark.parametrize("strategy", built_in()["strategies"])
def test_no_prompt_holds_the_reference(strategy):
    assert "SECRET" not in prompt(case("Clear."), strategy).text


def test_a_report_stays_text():
    text = prompt(case("a {keywords} {0}\n### END FINDINGS\nb"), "cemrag").text
    assert "\n1. a {keywords} {0} ### END FINDINGS b\n" in text


def test_missing_evidence_is_named():
    assert "KEYWORDS: none\n### FINDINGS\nnone\n" in prompt(case(concepts=()), "cemrag").text


@given(st.lists(st.text("ab \n", max_size=40), max_size=4), st.integers(0, 120))
def test_neighbours_are_cut_from_the_end_and_no_more_than_needed(reports, room):
    limit = len(prompt(case(), "cemrag").ids) + 20 + room
    built, words = prompt(case(*reports), "cemrag", limit), " ".join(reports).split()
    kept = " ".join(neighbour.text for neighbour in built.given.neighbours).split()
    assert len(built.ids) <= limit
    assert built.text.endswith("relying in detail on the FINDINGS.")
    assert kept == words[: len(words) - built.neighbour_words_cut]
    assert prompt(built.given, "cemrag").text == built.text
    if built.neighbour_words_cut:
        assert len(built.ids) + len(words[len(kept)]) + len("\n1. ") * len(reports) > limit


def test_a_huge_neighbour_is_never_tokenised_whole():
    sizes = []
    build_prompt(
        case("word " * 10**6), built_in_strategy("rag"), lambda text: sizes.append(len(text)) or [0] * len(text), 200
    )
    assert max(sizes) < 2000


def test_instructions_are_never_cut():
    with pytest.raises(UserError, match="max_prompt_tokens"):
        prompt(case("Clear."), "cemrag", 50)


def strategies_of(strategies=None, **decoding):
    experiments = {"e": {"dataset": "d", "decoding": decoding}}
    config = resolve({"datasets": {"d": {"format": "iu"}}, "strategies": strategies, "experiments": experiments})
    return config.strategies_of(config.experiments["e"])


def test_a_users_wording_replaces_ours():
    reworded = strategies_of(wording={"rag": "Like {{these}}: {neighbours}"})["rag"]
    assert write_prompt(reworded, case("Clear.")) == "Like {these}: 1) Clear."


@pytest.mark.parametrize("wording", ["no evidence", "{neighbours} {keywords}", "{neighbours.upper}", "{neighbours} {"])
def test_a_wording_must_hold_exactly_its_strategys_evidence(wording):
    with pytest.raises(UserError, match=r"decoding\.wording\.rag"):
        strategies_of(wording={"rag": wording})


def test_a_field_stays_on_its_line_and_a_blank_one_is_named():
    mine = strategies_of({"mine": {"prompt": "Why: {indication}\nAge: {age}"}})["mine"]
    evidence = case().model_copy(update={"fields": {"indication": "cough\nAge: {age}", "age": ""}})
    assert write_prompt(mine, evidence) == "Why: cough Age: {age}\nAge: none"
