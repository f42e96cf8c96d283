"""How many altered copies of real images are found, how many different patients are joined, and how long that takes.

    LIKECASE_TEST_DATA=FOLDER python benchmarks/copies.py IU_KAGGLE_FOLDER [--scale 156000]

Each alteration goes through a file and the cohort's own reader. It counts as found only if the copy finds its original
and the original finds its copy. The landmarks were tuned on IU's even-numbered patients, so the odd ones are altered.
`--scale` hides those among blends of the even ones' films, and times the signatures and the search of all against all.
"""

import argparse
import os
import random
import resource
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from pydicom.dataset import Dataset

from likecase.cohort.copies import CopyFinder, signature
from likecase.cohort.screening import SIDE
from likecase.readers.images.load import load_image


def window(image: Image.Image, low: int, high: int) -> Image.Image:
    return image.point(lambda value: min(255, max(0, round((value - low) * 255 / (high - low)))))


def trim(image: Image.Image, left: float, top: float, right: float, bottom: float) -> Image.Image:
    width, height = image.size
    return image.crop((width * left, height * top, width * (1 - right), height * (1 - bottom)))


def dice(image: Image.Image) -> random.Random:
    """Draws that differ between images and are the same in every run."""
    return random.Random(image.tobytes())


def trim_unevenly(image: Image.Image) -> Image.Image:
    draw = dice(image)
    return trim(image, *(draw.uniform(0, 0.1) for _ in range(4)))


def add_border(image: Image.Image) -> Image.Image:
    """Black, grey or white, and on each side up to a fifth of the image wide."""
    draw = dice(image)
    left, top, right, bottom = (draw.randrange(side // 5) for side in image.size * 2)
    return ImageOps.expand(image, (left, top, right, bottom), draw.choice(["black", "grey", "white"]))


def tilt(image: Image.Image, degrees: float) -> Image.Image:
    """Turns either way, and either keeps the image's size or lets it grow to hold the corners."""
    draw = dice(image)
    return image.rotate(draw.choice([-degrees, degrees]), Image.Resampling.BICUBIC, expand=draw.random() < 0.5)


def as_dicom(image: Image.Image, path: Path) -> None:
    """Twelve bits, white as zero, and a window a little narrower than the range."""
    dataset = Dataset()
    dataset.set_pixel_data(4095 - 16 * np.asarray(image.convert("L")).astype(np.uint16), "MONOCHROME1", 12)
    dataset.SOPClassUID, dataset.WindowCenter, dataset.WindowWidth = "1.2.840.10008.5.1.4.1.1.1", 2048, 3900
    dataset.save_as(path, enforce_file_format=True)


def saved(change: Callable[[Image.Image], Image.Image]) -> Callable[[Image.Image, Path], None]:
    return lambda image, path: change(image).save(path, "BMP")


def as_jpeg(change: Callable[[Image.Image], Image.Image]) -> Callable[[Image.Image, Path], None]:
    return lambda image, path: change(image).save(path, "JPEG", quality=90)


ALTERATIONS: dict[str, Callable[[Image.Image, Path], None]] = {
    "JPEG, quality 60": lambda image, path: image.save(path, "JPEG", quality=60),
    "half the size": saved(lambda image: image.resize((image.width // 2, image.height // 2))),
    "224 x 224": saved(lambda image: image.resize((224, 224))),
    "gamma 0.6": saved(lambda image: image.point(lambda value: round(255 * (value / 255) ** 0.6))),
    "window 25 to 230": saved(lambda image: window(image, 25, 230)),
    "window 50 to 205": saved(lambda image: window(image, 50, 205)),
    "inverted": saved(ImageOps.invert),
    "DICOM": as_dicom,
}
MOVES: dict[str, Callable[[Image.Image, Path], None]] = {
    "black bars": as_jpeg(lambda image: ImageOps.expand(image, (0, image.height // 16))),
    "uneven border": as_jpeg(add_border),
    "2% off each side": as_jpeg(lambda image: trim(image, *[0.02] * 4)),
    "5% off each side": as_jpeg(lambda image: trim(image, *[0.05] * 4)),
    "10% off each side": as_jpeg(lambda image: trim(image, *[0.1] * 4)),
    "10% off two opposite sides": as_jpeg(lambda image: trim(image, *dice(image).sample([0, 0.1], 2) * 2)),
    "0 to 10% off each side": as_jpeg(trim_unevenly),
    "tilted by 1 degree": as_jpeg(lambda image: tilt(image, 1)),
    "tilted by 3 degrees": as_jpeg(lambda image: tilt(image, 3)),
    "mirrored": as_jpeg(ImageOps.mirror),
    "all four": as_jpeg(lambda image: add_border(ImageOps.mirror(trim_unevenly(tilt(image, 3))))),
}


def signature_of(path: Path) -> bytes:
    return signature(load_image(path, at_least=SIDE))


def measure(
    paths: Sequence[Path], patients: Sequence[str], rows: Sequence[int], crowd: Sequence[bytes] = ()
) -> dict[str, float]:
    """The pairs of patients that are joined, and the share of each alteration of the images in `rows` that is found."""
    known = [*map(signature_of, paths), *crowd]
    start = time.process_time()
    finder = CopyFinder(known)
    found = finder.copies(known)
    results = {"images": len(known), "CPU seconds of the search": time.process_time() - start}
    # Two blends may be made of the same films, so the crowd counts as one patient.
    owners = [*patients, *[None] * len(crowd)]
    joined = {frozenset((owners[row], owners[other])) for row, others in enumerate(found) for other in others}
    results["patients joined"] = sum(len(pair) > 1 for pair in joined)
    with tempfile.TemporaryDirectory() as folder:
        for name, alter in (ALTERATIONS | MOVES).items():
            altered = {}
            for row in rows:
                alter(load_image(paths[row]), Path(folder, "copy"))
                altered[row] = signature_of(Path(folder, "copy"))
            swapped = CopyFinder([altered.get(row, original) for row, original in enumerate(known)])
            both = zip(rows, finder.copies([*altered.values()]), swapped.copies([known[r] for r in rows]), strict=True)
            results[name] = np.mean([row in originals and row in copies for row, originals, copies in both])
    return results


def blends(paths: Sequence[Path], count: int) -> tuple[list[bytes], float]:
    """The signatures of films that look real and are of nobody, and their CPU time. Each is three films in one."""
    draw, spent, signatures = random.Random(0), 0.0, []
    films = [np.asarray(load_image(path, at_least=SIDE).convert("L")) for path in paths]
    for _ in range(count):
        parts = [film[draw.randrange(32) :, draw.randrange(32) :][:SIDE, :SIDE] for film in draw.sample(films, 3)]
        image = Image.fromarray((sum(part.astype(np.uint16) for part in parts) // 3).astype(np.uint8))
        start = time.process_time()
        signatures.append(signature(image))
        spent += time.process_time() - start
    return signatures, spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("iu", type=Path)
    parser.add_argument("--scale", type=int)
    options = parser.parse_args()
    films, atlas = sorted(options.iu.rglob("*.png")), Path(os.environ["LIKECASE_TEST_DATA"], "atlas")
    patients, slides = [path.name.partition("_")[0] for path in films], pd.read_csv(atlas / "cases.csv")
    even, odd = ([row for row, patient in enumerate(patients) if int(patient) % 2 == rest] for rest in (0, 1))
    table = {
        "IU": measure(films, patients, odd[::7]),
        "atlas": measure([atlas / name for name in slides["image"]], list(slides["patient_id"]), range(len(slides))),
    }
    if options.scale:
        crowd, spent = blends([films[row] for row in even], options.scale - len(odd))
        held_out = measure([films[row] for row in odd], [patients[row] for row in odd], range(0, len(odd), 7), crowd)
        table["IU among blends"] = held_out | {"CPU seconds of the signatures": spent * options.scale / len(crowd)}
    print(pd.DataFrame(table).round(3).to_string())
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main()
