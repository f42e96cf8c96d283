import pytest

from likecase.findings.chest import are_chest_reports
from likecase.text.language import detect_language


@pytest.mark.parametrize(
    "texts",
    [
        ["No pneumothorax."],
        ["Cardiomegaly.", "Pneumothorax.", "Atelectasis"],
        ["No pneumonia. No edema."],
        ["No ptx. Bibasilar atelectasis. ETT ok.", "RLL pna. Sm L effusion", "NAD"],
        ["XXXX XXXX. No XXXX of pleural effusion. XXXX"],
    ],
)
def test_telegraphic_english_passes_for_chest_reports(texts):
    assert detect_language(texts) == "en"
    assert are_chest_reports(texts)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Kein Pneumothorax", "de"),
        ("Großer Pneumothorax", "de"),
        ("Zwerchfellhochstand. Pleuraerguss bds. Pneumothorax re. Belüftungsstörung.", "de"),
        ("Pas de pneumothorax. Absence de consolidation.", "fr"),
        ("No hay derrame pleural. Atelectasis basal. Sin consolidación.", "es"),
        ("Geen pneumothorax.", "nl"),
        ("双肺纹理清晰。未见 pneumothorax。", "zh"),
        ("気胸は認めません。", "ja"),
    ],
)
def test_other_languages_do_not_pass_on_a_shared_word(text, language):
    assert detect_language([text] * 30) == language
    assert not are_chest_reports([text] * 30)


@pytest.mark.parametrize("texts", [[], [""], ["12 34"]])
def test_texts_without_words_are_taken_as_english(texts):
    assert detect_language(texts) == "en"


def test_formulaic_foreign_reports_are_not_outweighed_by_varied_english_ones():
    english = [f"The heart is normal in size and there is no effusion on film {n} of this series." for n in range(40)]
    german = "Herz normal groß. Kein Nachweis eines Pleuraergusses. Kein Pneumothorax."
    assert detect_language([*english, *[german] * 20]) == "de"
    assert detect_language([*english, german]) == "en"
