"""Any text in a form that pdflatex sets as text, with no package and in its default font encoding."""

import re
import unicodedata

from likecase.core.terminal import printable

GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
MATHS = {
    **{unicodedata.lookup(f"greek small letter {name.replace('mbd', 'md')}"): name for name in GREEK.split()},
    **{"Δ": "Delta", "±": "pm", "≤": "leq", "≥": "geq", "→": "rightarrow", "↓": "downarrow"},
    **{"\N{MULTIPLICATION SIGN}": "times", "\N{MICRO SIGN}": "mu", "†": "dagger", "‡": "ddagger"},
}
COMMANDS = {
    **{"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "`": "textasciigrave"},
    **{"<": "textless", ">": "textgreater", "|": "textbar", "\N{EN DASH}": "textendash", "—": "textemdash"},
    **{"ß": "ss", "æ": "ae", "Æ": "AE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"},
    **{"“": "textquotedblleft", "”": "textquotedblright", "\N{LEFT SINGLE QUOTATION MARK}": "textquoteleft"},
}
REPLACED = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: rf"\{name}{{}}" for character, name in COMMANDS.items()},
    **{character: rf"$\{name}$" for character, name in MATHS.items()},
    **{"°": r"$^\circ$", '"': r"\texttt{\char34}", "\N{RIGHT SINGLE QUOTATION MARK}": "'"},
}
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def latex_text(text: str) -> str:
    escaped = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    # Two hyphens would join into a dash, and a bracket or star that opens a row would belong to the line break.
    return re.sub(r"(?<=-)(?=-)|^(?=\s*[\[*])", "{}", escaped)


def _character(character: str) -> str:
    """A character that the default fonts lack would stop pdflatex, so it stands as its code point."""
    if character in REPLACED or character.isascii():
        return REPLACED.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in ACCENTS:
        return rf"\{ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"[U+{ord(character):04X}]"
