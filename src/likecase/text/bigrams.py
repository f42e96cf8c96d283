"""The terms that one report uses: pairs of neighbouring content words."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

import simplemma

from likecase.text.sentences import split_sentences

# General lists hold words that carry findings here, such as "thick", "side", "back" and "top".
STOP_WORDS = frozenset(
    """
    an the this that these those each every either neither both all any some such same other another own
    me my we us our you your he him his she her it its itself they them their there here
    who whom whose which what when where whether why how
    am is are was were be been being has have had having do does did done
    can cannot could may might must shall should will would
    and or nor but if as so than then because although though while whereas however therefore thus otherwise
    no not none never also only just very too quite rather again still yet now once more most less least few
    about above across after against along among around at before behind below beneath between beyond by despite
    during except for from in into of off on onto out over per since through throughout to toward towards under
    until up down upon versus via with within without etc
    """.split()  # noqa: SIM905
)
# Capitals or a lack of vowels give most acronyms away. These need naming where a text is all in one case.
ACRONYMS = frozenset(
    """
    aicd ap ards avn avr cabg copd cta ecg ekg et ett iabp icd icu ihc ii iii ij ild iv ivc kub lad lat lul lvad mri
    og ogt pa pcwp picc ra rij rul rv sob uip
    """.split()  # noqa: SIM905
)
# Where the lemmatiser has no entry, or takes a noun for a verb or a singular for a plural.
LEMMAS = {
    "anastomoses": "anastomosis",
    "ascites": "ascites",
    "atelectases": "atelectasis",
    "bases": "base",
    "data": "data",
    "diagnoses": "diagnosis",
    "hemithoraces": "hemithorax",
    "hila": "hilum",
    "media": "media",
    "mitoses": "mitosis",
    "pylori": "pylori",
    "stenoses": "stenosis",
    "thromboses": "thrombosis",
}

_PLACEHOLDER = re.compile(r"\[\*\*[^\[\]]*\*\*\]|\[[A-Z_ ]+\]|<[A-Z_ ]+>")
_TOKEN = re.compile(r"\w+(?:[-'\u2019]\w+)*|\S")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")


def text_bigrams(text: str) -> list[str]:
    """Every bigram of a text in order, with repeats. None spans a sentence end."""
    text = _PLACEHOLDER.sub("___", unicodedata.normalize("NFKC", text))
    return [bigram for sentence in split_sentences(text) for bigram in sentence_bigrams(sentence)]


def sentence_bigrams(sentence: str) -> list[str]:
    """Punctuation and dropped words part their neighbours, so "effusion or pneumothorax" makes no term."""
    terms = [_term(token) for token in _TOKEN.findall(sentence.lower() if sentence.isupper() else sentence)]
    return [f"{first} {second}" for first, second in pairwise(terms) if first and second]


@lru_cache(maxsize=2**17)
def _term(token: str) -> str | None:
    word = token.lower()
    if len(word) < 2 or not _WORD.fullmatch(word) or word in STOP_WORDS or "xxx" in word or _is_acronym(token):
        return None
    lemma = _lemma(word)
    return None if lemma in STOP_WORDS or lemma in ACRONYMS else lemma


def _is_acronym(token: str) -> bool:
    word = token.lower()
    inner_capital = any(letter.isupper() for part in token.split("-") for letter in part[1:])
    return inner_capital or word in ACRONYMS or (word.isascii() and set(word).isdisjoint("aeiouy"))


def _lemma(word: str) -> str:
    """Folds a plural. A full lemma would turn "lower lobe" into "low lobe" and "enlarged" into "enlarge"."""
    stem, hyphen, last = word.rpartition("-")
    if last in LEMMAS:
        last = LEMMAS[last]
    elif last.endswith(("s", "ae", "i", "a")) and not last.endswith(("ss", "us", "is")):
        if simplemma.is_known(last, lang="en"):
            last = simplemma.lemmatize(last, lang="en").lower()
        elif last.endswith("s") and not last.endswith(("os", "ans", "ens")):
            # Many medical nouns are not in the dictionary. The endings left alone are those of "azygos" and "albicans".
            last = re.sub(r"ies$", "y", last).removesuffix("s")
    return stem + hyphen + last
