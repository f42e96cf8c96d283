"""Drawn chest films. As on a real one, the patient's right is on the left."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from likecase.cohort.phantoms.canvas import SIZE, X, Y, clouds, oval, step


@dataclass(frozen=True)
class Finding:
    observation: str
    """CheXpert's name for it."""
    side: str = ""
    zone: str = ""


@dataclass(frozen=True)
class Anatomy:
    """What stays the same in all films of one patient."""

    middle: float
    width: float
    apex: float
    base: float
    heart: float
    rib_gap: float
    density: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Anatomy":
        ranges = (0.485, 0.515), (0.35, 0.39), (0.1, 0.14), (0.74, 0.8), (0.115, 0.135), (0.072, 0.084), (0.56, 0.64)
        return cls(*(float(rng.uniform(low, high)) for low, high in ranges))

    def across(self, side: str, share: float) -> float:
        return self.middle + (1 if side == "left" else -1) * share * self.width

    def down(self, share: float) -> float:
        return self.apex + share * (self.base - self.apex)


def draw_frontal(
    body: Anatomy, findings: list[Finding], rng: np.random.Generator
) -> tuple[Image.Image, dict[Finding, np.ndarray]]:
    """The film, and the mask of each finding."""
    off = np.abs(X - body.middle)
    lungs = {side: _lung(body, side) for side in ("right", "left")}
    air = lungs["right"] + lungs["left"]
    shoulders = step(Y - body.apex + 0.09 - 0.22 * off, 0.015) * step(
        body.width + 0.075 + 0.1 * step(0.3 - Y, 0.08) - off, 0.02
    )
    torso = np.maximum(shoulders, step(0.1 - off, 0.015))
    film = 0.04 + torso * (body.density - 0.55 * off**2 + 0.18 * step(Y - body.base + 0.08, 0.1))
    vessels = np.exp(-((clouds(rng, 22) / 0.3) ** 2)) * np.exp(
        -((off - 0.1) ** 2 + 0.4 * (Y - body.down(0.5)) ** 2) / 0.03
    )
    film = _blend(film, 0.19 + 0.17 * vessels + 0.02 * clouds(rng, 48), air)

    masks = {}
    for finding in findings:
        if finding.side and finding.observation in LUNG_FINDINGS:
            film, masks[finding] = LUNG_FINDINGS[finding.observation](film, lungs[finding.side], body, finding, rng)

    enlarged = Finding("Cardiomegaly") in findings
    size = body.heart * (float(rng.uniform(1.75, 1.95)) if enlarged else 1)
    heart = oval(body.middle + 0.04, body.base - 0.125, size, 0.07 + 0.55 * size, 0.06, 2.3)
    film = _blend(film, 0.64, oval(body.middle + 0.015, body.down(0.55), 0.065, 0.22, 0.15))
    film = _blend(film, 0.76, 0.92 * heart)
    if enlarged:
        masks[Finding("Cardiomegaly")] = heart

    film = film + _bones(body, air) - 0.16 * oval(body.middle, body.apex, 0.015, 0.19, 0.3, 4)
    film = film - 0.25 * oval(body.across("left", 0.5), body.base + 0.07, 0.06, float(rng.uniform(0.015, 0.035)), 0.3)
    for finding in findings:
        if finding.observation == "Support Devices":
            masks[finding] = _pacemaker(body, finding.side, rng)
            film = _blend(film, 1.0, masks[finding])
    return _expose(film, rng), {finding: masks[finding] > 0.5 for finding in findings}


def draw_lateral(body: Anatomy, rng: np.random.Generator) -> Image.Image:
    film = 0.04 + body.density * oval(0.6, 0.6, 0.37, 0.68, power=3)
    film = _blend(
        film, 0.24 + 0.04 * clouds(rng, 30), oval(0.55, 0.5, 0.26, 0.36) * step(body.base - 0.25 + 0.4 * X - Y)
    )
    film = _blend(film, 0.7, oval(0.42, body.base - 0.14, body.heart, 0.14, 0.2))
    spine = step(0.04 - np.abs(X - 0.83 + 0.5 * (Y - 0.5) ** 2), 0.01) * (0.8 + 0.2 * np.sin(Y * 110))
    return _expose(film + 0.28 * spine, rng)


def _blend(film: np.ndarray, value: np.ndarray | float, mask: np.ndarray) -> np.ndarray:
    return film + (value - film) * mask


def _expose(film: np.ndarray, rng: np.random.Generator) -> Image.Image:
    grain = 0.012 * rng.standard_normal(film.shape, dtype=np.float32) + 0.012 * clouds(rng, 5)
    return Image.fromarray((255 * (film + grain).clip(0, 1) ** float(rng.uniform(0.9, 1.1))).astype(np.uint8))


def _lung(body: Anatomy, side: str) -> np.ndarray:
    outwards = (X - body.middle) * (1 if side == "left" else -1)
    cage = oval(body.across(side, 0.36), body.base, 0.64 * body.width, body.base - body.apex, 0.025, 2.7)
    dome = body.base - (0.04 if side == "left" else 0.06) + 2.4 * (outwards - 0.45 * body.width) ** 2
    return cage * step(dome - Y, 0.008) * step(outwards - 0.045, 0.014)


def _bones(body: Anatomy, air: np.ndarray) -> np.ndarray:
    off = np.abs(X - body.middle)
    arch = Y - body.apex - 1.5 * (off - 0.11) ** 2
    ribs = step(np.cos(2 * np.pi * arch / body.rib_gap) - 0.35, 0.3) * step(body.width + 0.015 - off, 0.01)
    ribs = ribs * step(arch + 0.01) * step(body.base - Y, 0.06) * (0.03 + 0.075 * air)
    clavicles = step(0.011 - np.abs(Y - body.apex - 0.11 + 0.24 * off)) * step(off - 0.04) * step(0.38 - off, 0.03)
    spine = step(0.034 - off, 0.008) * (0.075 + 0.025 * step(np.sin(Y * 130) + 0.7, 0.3))
    return ribs + 0.13 * clavicles + spine


def _effusion(
    film: np.ndarray, lung: np.ndarray, body: Anatomy, finding: Finding, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    meniscus = body.down(float(rng.uniform(0.58, 0.66))) - 1.5 * (X - body.across(finding.side, 0.35)) ** 2
    fluid = np.minimum(1.6 * lung, 1) * step(Y - meniscus, 0.012)
    return _blend(film, 0.8, fluid), fluid


def _pneumothorax(
    film: np.ndarray, lung: np.ndarray, body: Anatomy, finding: Finding, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    scale = float(rng.uniform(0.9, 1.1))
    collapsed = oval(body.across(finding.side, 0.15), body.down(0.68), 0.42 * body.width * scale, 0.27 * scale, 0.03)
    air = lung * (1 - collapsed)
    pleural_line = 4 * collapsed * (1 - collapsed)
    return _blend(film + lung * (0.16 * collapsed + 0.4 * pleural_line), -0.04, air), air


def _consolidation(
    film: np.ndarray, lung: np.ndarray, body: Anatomy, finding: Finding, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    patch = oval(*_place(body, finding, rng), 0.125, 0.115, 0.25)
    patch = lung * step(patch * (1 + 0.25 * clouds(rng, 14)) - 0.45, 0.25)
    return _blend(film, 0.7 + 0.11 * clouds(rng, 52), patch), patch


def _nodule(
    film: np.ndarray, lung: np.ndarray, body: Anatomy, finding: Finding, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    radius = float(rng.uniform(0.048, 0.06))
    ball = oval(*_place(body, finding, rng), radius, radius, 0.06)
    return _blend(film, 0.8, ball), ball


def _place(body: Anatomy, finding: Finding, rng: np.random.Generator) -> tuple[float, float]:
    across, down = (0.47, 0.3) if finding.zone == "upper" else (0.66, 0.66)
    jitter = rng.uniform(-0.03, 0.03, 2).tolist()
    return body.across(finding.side, across + jitter[0]), body.down(down + jitter[1])


def _pacemaker(body: Anatomy, side: str, rng: np.random.Generator) -> np.ndarray:
    x, y = body.across(side, float(rng.uniform(0.72, 0.82))), body.down(float(rng.uniform(0.2, 0.28)))
    layer = Image.new("L", (SIZE, SIZE))
    pen = ImageDraw.Draw(layer)
    t = np.linspace(0, 1, 40)[:, None]
    for tip in (body.middle + 0.1, body.base - 0.07), (body.middle - 0.03, body.base - 0.16):
        a, b, c, d = np.array([(x, y), (body.middle, body.apex - 0.08), (body.middle - 0.17, tip[1] + 0.03), tip])
        lead = (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d
        pen.line((lead * SIZE).ravel().tolist(), fill=235, width=2)
    pen.rounded_rectangle([SIZE * v for v in (x - 0.065, y - 0.05, x + 0.065, y + 0.06)], radius=10, fill=255)
    for row in -0.025, 0, 0.025:
        pen.line([SIZE * v for v in (x - 0.045, y + row, x + 0.02, y + row)], fill=140, width=2)
    return np.asarray(layer.filter(ImageFilter.GaussianBlur(0.5)), dtype=np.float32) / 255


LUNG_FINDINGS = {
    "Pleural Effusion": _effusion,
    "Pneumothorax": _pneumothorax,
    "Consolidation": _consolidation,
    "Lung Lesion": _nodule,
}
