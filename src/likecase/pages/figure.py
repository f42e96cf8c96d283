"""A paper's figure of cases: each image beside its report and the systems' drafts, with their findings marked."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from likecase.core.files import atomic_write
from likecase.core.hashing import require_content
from likecase.core.terminal import printable
from likecase.findings.agreement import counterparts, is_on_wrong_side
from likecase.findings.clauses import DENIED
from likecase.findings.mentions import SIZE_NOT_GIVEN, Mention, find_mentions
from likecase.findings.targets import target_of
from likecase.readers.images.load import load_image
from likecase.records import Evidence

FORMATS = (".pdf", ".svg", ".png")
# Lengths are in points. The width is that of a two-column page's text.
WIDTH, IMAGE, LABEL, GAP, LINE, SIZE = 500, 112, 70, 8, 9, 7
PIXELS, LONGEST = 700, 1500
# The marks differ in shape as well as colour, so that they survive grey print and colour blindness.
STYLES: dict[str, dict[str, Any]] = {
    "": {},
    "bold": {"weight": "bold"},
    "right": {"weight": "bold", "color": "#00704a"},
    "wrong": {"weight": "bold", "style": "italic", "color": "#c1272d"},
    "aside": {"style": "italic", "color": "#555555"},
}
Run = tuple[str, str]
"""Some text, and its style."""
Case = tuple[Evidence, Sequence[tuple[str, str]]]
"""A case, and each system's name and draft."""
KEY: list[Run] = [
    ("Findings, as a rule-based labeler reads them: ", "aside"),
    ("in the reference", "bold"),
    (", ", "aside"),
    ("in both", "right"),
    (", ", "aside"),
    ("only in the draft, or on another side", "wrong"),
    (".", "aside"),
]


@rc_context({"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42})
def draw_cases(cases: Sequence[Case], path: Path, *, chest: bool, synthetic: bool) -> None:
    """Numbers the cases, so that no id enters the file. Findings are marked only in `chest` reports."""
    figure, top = Figure(), 0.0
    # Places are measured down from the top, since the height is known only at the end.
    down = Affine2D()
    points = down + figure.dpi_scale_trans
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])

    def write(runs: Sequence[Run], left: float, top: float, width: float) -> float:
        for line in wrap(runs, width):
            at, top = left, top + LINE
            for text, style in line:
                figure.text(at, top - 2, text, size=SIZE, transform=points, **STYLES[style])
                at += _width(text, style)
        return top

    images = []
    for number, (case, drafts) in enumerate(cases, 1):
        image = load_image(case.image, at_least=PIXELS).convert("RGB")
        require_content(case.image, case.image_hash)
        image.thumbnail((PIXELS, PIXELS))
        width, height = (IMAGE * side / max(image.size) for side in image.size)
        bottom = write([(f"Case {number}", "bold")], 0, top, IMAGE) + 2 + height
        images.append((image, (0, width, bottom, bottom - height)))
        texts = [(name, marked(draft, case.reference, chest)) for name, draft in drafts]
        for name, runs in [("Reference", marked(case.reference, None, chest)), *texts]:
            label = write([(name, "bold")], IMAGE + GAP, top, LABEL - GAP / 2)
            top = max(label, write(runs, IMAGE + GAP + LABEL, top, WIDTH - IMAGE - GAP - LABEL)) + GAP / 2
        top = max(top, bottom + GAP / 2) + GAP
        axes.axhline(top - GAP * 0.7, color="#999999", linewidth=0.4)
    key = [("Synthetic data. ", "aside")] * synthetic + KEY * chest
    height = write(key, 0, top - GAP / 2, WIDTH) + 2
    for image, extent in images:
        axes.imshow(image, extent=extent, interpolation="none", aspect="auto")
    axes.set(xlim=(0, WIDTH), ylim=(height, 0))
    figure.set_size_inches(WIDTH / 72, height / 72)
    down.scale(1, -1).translate(0, height).scale(1 / 72)
    with atomic_write(path, private=True) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=300)


def marked(text: str, reference: str | None, chest: bool) -> list[Run]:
    """Styles the findings of a draft by its `reference`, and adds those that it missed. A reference has none."""
    styles, true = [""] * len(text), list(_affirmed(reference)) if chest and reference else []
    stated, mentions = {target_of(one.finding) for one in true}, list(_affirmed(text)) if chest else []
    for mention in mentions:
        agrees = counterparts(mention, true) and not is_on_wrong_side(mention, true)
        style = "bold" if not reference else "right" if agrees else "wrong"
        styles[mention.start : mention.end] = [style] * (mention.end - mention.start)
    runs = _joined(list(zip(printable(text[:LONGEST]), styles, strict=False)))
    asides = [" [shortened]"] * (len(text) > LONGEST) + [" [empty]"] * (not text.strip())
    if missed := sorted(target.lower() for target in stated - {target_of(mention.finding) for mention in mentions}):
        asides.append(f" [missed: {', '.join(missed)}]")
    return runs + [(aside, "aside") for aside in asides]


def wrap(runs: Sequence[Run], width: float) -> list[list[Run]]:
    """Breaks lines after spaces and slashes, and anywhere in a word that is wider than a line."""
    letters = [(letter, style) for text, style in runs for letter in text]
    lines: list[list[Run]] = [[]]
    used = 0.0
    for match in re.finditer(r"[^\s/]*/|[^\s/]+\s?", "".join(letter for letter, _ in letters)):
        word = letters[match.start() : match.end()]
        for piece in [word] if _length(word) <= width else [[letter] for letter in word]:
            if used + _length(piece) > width:
                lines.append([])
                used = 0
            lines[-1] += piece
            used += _length(piece)
    return [_joined(line) for line in lines if line]


def _affirmed(text: str) -> Iterator[Mention]:
    return (found for found in find_mentions(text) if found.polarity != DENIED and found.finding != SIZE_NOT_GIVEN)


def _joined(letters: Sequence[Run]) -> list[Run]:
    return [("".join(letter for letter, _ in run), style) for style, run in groupby(letters, lambda pair: pair[1])]


def _length(letters: Sequence[Run]) -> float:
    return sum(_width(*run) for run in _joined(letters))


@lru_cache(maxsize=2**12)
def _width(text: str, style: str) -> float:
    """A text is measured between two bars, since spaces at its ends have no ink and would not count."""
    font = FontProperties(size=SIZE, **{key: value for key, value in STYLES[style].items() if key != "color"})
    whole, bars = (
        text_to_path.get_text_width_height_descent(one, font, ismath=False)[0] for one in (f"|{text}|", "||")
    )
    return float(whole - bars)
