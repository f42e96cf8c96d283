"""Draws a study's cases from an experiment's published drafts."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from PIL import Image

from likecase.core.errors import UserError
from likecase.core.hashing import draw, require_content
from likecase.readers.images.load import load_image
from likecase.records import Draft
from likecase.records.store import ORDER, read_systems
from likecase.scoring.cases import align

DISPLAY_SIDE = 2048

Pair = tuple[Draft, Draft]


def read_pairs(results: Path, experiment: str, names: Sequence[str] | None, protocol: str | None) -> list[Pair]:
    """Every case's two drafts. The protocol is by default the first of the experiment's tables."""
    published = sorted(path.parent.name for path in results.glob(f"generations/*/{ORDER}"))
    points = sorted(
        f"{path.parent.parent.name}/{path.parent.name}" for path in results.glob(f"generations/*/*/{ORDER}")
    )
    if own := [point for point in points if point.startswith(f"{experiment}/")]:
        raise UserError(f"{experiment!r} is a sweep. Name one of its points as the experiment: {'; '.join(own[:20])}.")
    if experiment not in (*published, *points):
        remedy = f"These have: {', '.join(published)}" if published else "Run `likecase run generations` first"
        raise UserError(f"The experiment {experiment!r} has no drafts in {results}. {remedy}.")
    try:
        systems = read_systems(results / "generations" / experiment)
    except (OSError, ValueError):
        raise UserError(f"The drafts of {experiment!r} cannot be read. Run `likecase audit` to see why.") from None
    protocols = list(dict.fromkeys(drafts[0].protocol for drafts in systems))
    protocol = protocol or protocols[0]
    if protocol not in protocols:
        raise UserError(f"{experiment!r} has no protocol {protocol!r}. It has: {', '.join(protocols)}.")
    known = {drafts[0].system: drafts for drafts in systems if drafts[0].protocol == protocol}
    if not names or len(known.keys() & names) != 2:
        raise UserError(f"--systems takes two different systems of {experiment!r}: {', '.join(known)}.")
    first, second = align([known[name] for name in names])
    return list(zip(first, second, strict=True))


def sample_pairs(pairs: Sequence[Pair], count: int, seed: int) -> list[Pair]:
    """At most one case of a patient or figure, since the paired test takes cases to be independent."""
    by_group: dict[str, Pair] = {}
    for pair in sorted(pairs, key=lambda pair: draw(seed, "review case", pair[0].case_id)):
        by_group.setdefault(pair[0].group_id, pair)
    groups = sorted(by_group, key=lambda group: draw(seed, "review group", group))
    return [by_group[group] for group in groups[:count]]


def display_copy(draft: Draft) -> bytes:
    """A PNG of a case's images side by side, and of their pixels alone: a file's headers can name the diagnosis."""
    images = [_shown(*pair) for pair in draft.hashed_images]
    height = images[0].height
    images = [image.resize((max(1, image.width * height // image.height), height)) for image in images]
    mode = "L" if all(image.mode == "L" for image in images) else "RGB"
    row, left = Image.new(mode, (sum(image.width for image in images), height)), 0
    for image in images:
        row.paste(image, (left, 0))
        left += image.width
    png = BytesIO()
    row.save(png, "PNG", compress_level=3)
    return png.getvalue()


def _shown(path: str, image_hash: str) -> Image.Image:
    image = load_image(path, at_least=DISPLAY_SIDE)
    require_content(path, image_hash)
    image.thumbnail((DISPLAY_SIDE, DISPLAY_SIDE), Image.Resampling.LANCZOS)
    return image
