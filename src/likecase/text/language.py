"""Tells which language a set of reports is written in."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import py3langid
import simplemma

ENGLISH = "en"
# Left to choose among all that it knows, the detector takes lists of diagnoses for Latin or Aragonese.
IN_DICTIONARIES = {
    **{"en": "English", "de": "German", "fr": "French", "es": "Spanish", "pt": "Portuguese", "it": "Italian"},
    **{"nl": "Dutch", "sv": "Swedish", "da": "Danish", "fi": "Finnish", "pl": "Polish", "cs": "Czech"},
    **{"ro": "Romanian", "hu": "Hungarian", "tr": "Turkish", "id": "Indonesian", "ca": "Catalan", "sl": "Slovene"},
    **{"sk": "Slovak", "et": "Estonian", "lt": "Lithuanian", "lv": "Latvian", "no": "Norwegian", "hr": "Croatian"},
}
BY_SCRIPT = {
    **{"zh": "Chinese", "ja": "Japanese", "ko": "Korean", "th": "Thai", "vi": "Vietnamese", "hi": "Hindi"},
    **{"ru": "Russian", "uk": "Ukrainian", "bg": "Bulgarian", "el": "Greek", "ar": "Arabic", "fa": "Persian"},
    **{"he": "Hebrew", "sr": "Serbian", "bn": "Bengali", "ta": "Tamil", "ka": "Georgian", "hy": "Armenian"},
}
NAMES = IN_DICTIONARIES | BY_SCRIPT
DICTIONARY_CODES = {"no": "nb", "hr": "hbs"}
SAMPLE, CHARACTERS_EACH = 200, 500
FOREIGN_SHARE = 0.2
# The log-likelihood by which a language must lead English for a few of its words to be proof enough.
CLEAR_LEAD = 15
FEW_WORDS, HALF_THE_WORDS, MOST_WORDS = 0.25, 0.5, 0.7
_WORD = re.compile(r"[^\W\d_]{2,}")
_REDACTED = re.compile(r"x{3,}", re.IGNORECASE)


def detect_language(texts: Iterable[str]) -> str:
    """The ISO 639-1 code of the texts' main language. It is English unless there is evidence of another."""
    listed = sorted(_REDACTED.sub("", text[:CHARACTERS_EACH]) for text in texts if isinstance(text, str))
    distinct, sample = list(dict.fromkeys(listed)), listed[:: 1 + len(listed) // SAMPLE]
    if (whole := _detect(" ".join(distinct[:: 1 + len(distinct) // SAMPLE]))) != ENGLISH:
        return whole
    # Varied English reports outweigh a larger number of formulaic ones in another language, so those are counted.
    foreign = Counter(filter(None, map(_clearly_foreign, sample)))
    return foreign.most_common(1)[0][0] if foreign.total() > FOREIGN_SHARE * len(sample) else ENGLISH


@lru_cache(maxsize=4096)
def _clearly_foreign(text: str) -> str | None:
    scores: dict[str, float] = {code: score for code, score in py3langid.rank(text.lower()) if code in NAMES}
    first, words = max(scores, key=scores.__getitem__), _WORD.findall(text)
    is_clear = words and scores[first] - scores[ENGLISH] > 2 * CLEAR_LEAD and _known_share(words, ENGLISH) < MOST_WORDS
    return first if is_clear else None


@lru_cache(maxsize=64)
def _detect(text: str) -> str:
    """Asks py3langid, and confirms its answer by the words: "Cardiomegaly. No ptx." looks like no language at all."""
    scores: dict[str, float] = {code: score for code, score in py3langid.rank(text.lower()) if code in NAMES}
    (first, second, *_), words = sorted(scores, key=scores.__getitem__, reverse=True), _WORD.findall(text)
    if first == ENGLISH or not words:
        return ENGLISH
    if first in BY_SCRIPT:
        return ENGLISH if all(word.isascii() for word in words) else first
    lead, english = scores[first] - scores[ENGLISH], _known_share(words, ENGLISH)
    # A dictionary lacks most medical compounds of German or Finnish, so a lead twice as clear needs none of its words.
    if (lead > 2 * CLEAR_LEAD and english < MOST_WORDS) or (
        lead > CLEAR_LEAD and _known_share(words, first) >= FEW_WORDS
    ):
        return first
    rivals = [code for code in (first, second) if code in IN_DICTIONARIES and english < 1]
    return next((code for code in rivals if _known_share(words, code) >= max(english, HALF_THE_WORDS)), ENGLISH)


def _known_share(words: list[str], language: str) -> float:
    return sum(simplemma.is_known(word, lang=DICTIONARY_CODES.get(language, language)) for word in words) / len(words)
