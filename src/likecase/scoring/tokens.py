"""The tokenisations for BLEU and ROUGE-L. None needs Java."""

import re
import unicodedata

from likecase.config.scoring import Tokenisation

# A stop, comma or colon between digits belongs to the number: 2.5, 1,000, 10:30.
PUNCTUATION = re.compile(r"(?<!\d)[.,:]|[.,:](?!\d)|[;!?()\[\]{}\"“”*#]")
FULL_STOPS = re.compile(r"[^\W_]+|(?<!\d)\.|\.(?!\d)")
WORDS = re.compile(r"[^\W_]+(?:(?:[-/']|(?<=\d)[.,:](?=\d))[^\W_]+)*")


def tokenise(text: str, tokenisation: Tokenisation) -> str:
    """The text's tokens, with spaces between them, as pycocoevalcap takes them."""
    if tokenisation == "whitespace":
        return " ".join(text.split())
    folded = unicodedata.normalize("NFC", text.lower())
    if tokenisation != "punctuation":
        return " ".join((WORDS if tokenisation == "words" else FULL_STOPS).findall(folded))
    tokens = PUNCTUATION.sub(r" \g<0> ", folded).split()
    # pycocoevalcap's ROUGE-L counts a doubled space as a token, so tidying tokenised text would move others' scores.
    already_tokenised = tokens == [token for token in text.split(" ") if token]
    return text.strip() if already_tokenised else " ".join(tokens)


def is_empty(text: str) -> bool:
    """Whether the text lacks any letter or digit."""
    return not any(map(str.isalnum, text))
