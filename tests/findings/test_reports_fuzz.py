"""Any text gets its sections and its labels, in linear time."""

from likecase.cohort.sections import read_section
from likecase.findings.labeler import stated_observations
from likecase.findings.mentions import find_mentions, sentence_mentions
from likecase.findings.negation import blank_negated
from likecase.text.sentences import placed_sentences
from tests.support.fuzz import damage, fuzz

REPORTS = [
    " FINAL REPORT\n AP CHEST, 5:13 A.M., ___: No large air-\n space opacity.\n ______________\n IMPRESSON: Normal.",
    "## 1. **Findings**\n- Lungs: w/o edema\n- Pneumothorax? No.\n| Tube | none |\n|---|---|\n[Impression]\n?mass",
    '<h2 class="a">Findings:</h2><ul><li>Heart isn\'t enlarged&nbsp;<br/></li></ul><!-- x --><style>p</style>',
    "FINDINGS:\nNOTE: Rotated.\nHEART: BIG\nIMPRESSION: 1) No effusion, 2 cm nodule 2) Drain removed\nSigned by Dr. A",
    "The heart is stable but left 5th and 6th rib fractures cannot be excluded; no change in the edema, e.g. on no. 2.",
]
WORDS = "no not or and is left heart normal effusion seen none with findings: Impression CHEST <p> </p> 1. (a) ** İ"
PIECES = [*" \n\r\t.,:;?-*_#=<>[]|()/\\&\u2022\0", "\n\n", *(f" {word} " for word in WORDS.split())]


def make(draw):
    text = damage(draw.choice(["\n", " "]).join(draw.sample(REPORTS, draw.randint(1, 2))), PIECES, draw, most=20)
    return draw.choice(["findings", "impression", "both"]), draw.choice([str, str, str.upper, str.lower])(text)


def test_the_section_parser_gives_one_line():
    def read(section, report):
        text = read_section(report, section).text
        assert text == " ".join(text.split())

    fuzz(read, make)


def test_the_labeler_agrees_with_its_mentions_and_keeps_places():
    def read(_, text):
        sentence_mentions.cache_clear()
        stated = {mention.observation for mention in find_mentions(text) if mention.polarity}
        assert stated - {None} == stated_observations(text) - {"No Finding"}
        assert len(blank_negated(text)) == len(text)
        for sentence, places in placed_sentences(text):
            assert all(character in (" ", ":", ";", text[at]) for character, at in zip(sentence, places, strict=True))

    fuzz(read, make)
