import pytest
from hypothesis import given
from hypothesis import strategies as st

from likecase.concepts.vocabulary import build_vocabulary, read_vocabulary, write_vocabulary
from likecase.core.errors import UserError
from likecase.text.bigrams import text_bigrams


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No pleural effusions or pneumothorax. Heart normal", ["pleural effusion", "heart normal"]),
        ("Opacities, nodules; masses (old)", []),
        ("Left lower lobes", ["left lower", "lower lobe"]),
        ("Enlarged hila and atypical mitoses at lung bases", ["enlarged hilum", "atypical mitosis", "lung base"]),
        ("Calcified phleboliths by the azygos vein", ["calcified phlebolith", "azygos vein"]),
        ("Thick walls with ground-glass opacities", ["thick wall", "ground-glass opacity"]),
        ("Right PICC line in the mid SVC, 3 cm above T4 level", []),
        ("right picc line, ng tube, two PICCs placed, IgG stain", []),
        ("SMALL PLEURAL EFFUSION. ET TUBE PLACED.", ["small pleural", "pleural effusion", "tube placed"]),
        ("Stable XXXX opacity, chest x-XXXX, old xxxx scar, prior ___ study", []),
        ("Seen [**Known lastname 12**] today and [FIRST NAME] agreed", []),
        ("Pleural\r\n effusion and calci\ufb01ed\u00a0nodule", ["pleural effusion", "calcified nodule"]),
    ],
)
def test_bigrams(text, expected):
    assert text_bigrams(text) == expected


@given(st.text())
def test_any_text_gives_pairs_of_words_without_digits(text):
    for bigram in text_bigrams(text):
        assert len(bigram.split(" ")) == 2
        assert not any(character.isdecimal() for character in bigram)


def test_most_frequent_first_then_alphabetical(tmp_path):
    texts = ["Rib fracture. Pleural effusions.", "Pleural effusion.", "Pleural effusion.", "Clear lungs."]
    frame = build_vocabulary(texts, 2)
    assert frame.to_numpy().tolist() == [["pleural effusion", 3], ["clear lung", 1]]
    assert frame.equals(build_vocabulary(texts[::-1], 2))
    write_vocabulary(tmp_path, frame)
    assert read_vocabulary(tmp_path) == ["pleural effusion", "clear lung"]


def test_too_few_bigrams_are_reported(caplog):
    assert len(build_vocabulary(["Small left effusion."], 200)) == 2
    assert "hold 2 bigrams" in caplog.text
    with pytest.raises(UserError, match="too few"):
        build_vocabulary(["Normal.", "No effusion."], 200)
