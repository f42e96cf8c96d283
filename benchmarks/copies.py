"""How many altered copies of real images are found, how many different patients are joined, and how long that takes.

    LIKECASE_TEST_DATA=FOLDER python benchmarks/copies.py IU_KAGGLE_FOLDER [--scale 156000]

Each alteration goes through a file and the cohort's own reader. `--scale` adds the time of the search alone.
"""

import argparse
import os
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


def crop(image: Image.Image, share: float) -> Image.Image:
    x, y = image.width * share / 2, image.height * share / 2
    return image.crop((x, y, image.width - x, image.height - y))


def as_dicom(image: Image.Image, path: Path) -> None:
    """Twelve bits, white as zero, and a window a little narrower than the range."""
    dataset = Dataset()
    dataset.set_pixel_data(4095 - 16 * np.asarray(image.convert("L")).astype(np.uint16), "MONOCHROME1", 12)
    dataset.SOPClassUID, dataset.WindowCenter, dataset.WindowWidth = "1.2.840.10008.5.1.4.1.1.1", 2048, 3900
    dataset.save_as(path, enforce_file_format=True)


def saved(change: Callable[[Image.Image], Image.Image]) -> Callable[[Image.Image, Path], None]:
    return lambda image, path: change(image).save(path, "BMP")


ALTERATIONS: dict[str, Callable[[Image.Image, Path], None]] = {
    "JPEG, quality 60": lambda image, path: image.save(path, "JPEG", quality=60),
    "half the size": saved(lambda image: image.resize((image.width // 2, image.height // 2))),
    "224 x 224": saved(lambda image: image.resize((224, 224))),
    "gamma 0.6": saved(lambda image: image.point(lambda value: round(255 * (value / 255) ** 0.6))),
    "window 25 to 230": saved(lambda image: window(image, 25, 230)),
    "window 50 to 205": saved(lambda image: window(image, 50, 205)),
    "inverted": saved(ImageOps.invert),
    "DICOM": as_dicom,
    "cropped by 2%": saved(lambda image: crop(image, 0.02)),
    "cropped by 5%": saved(lambda image: crop(image, 0.05)),
}


def measure(paths: Sequence[Path], patients: Sequence[str], sample: slice) -> dict[str, float]:
    """The share of each alteration of the sampled images that is found, and the pairs of patients that are joined."""
    signatures = [signature(load_image(path, at_least=SIDE)) for path in paths]
    finder, rows = CopyFinder(signatures), range(len(paths))[sample]
    found = enumerate(finder.copies(signatures))
    joined = {frozenset((patients[row], patients[other])) for row, others in found for other in others}
    results: dict[str, float] = {"images": len(paths), "patients joined": sum(len(pair) > 1 for pair in joined)}
    with tempfile.TemporaryDirectory() as folder:
        for name, alter in ALTERATIONS.items():
            altered = []
            for row in rows:
                alter(load_image(paths[row]), Path(folder, "copy"))
                altered.append(signature(load_image(Path(folder, "copy"), at_least=SIDE)))
            results[name] = np.mean([row in others for row, others in zip(rows, finder.copies(altered), strict=True)])
    return results


def seconds_at(count: int) -> float:
    """CPU time of the signatures and the search, for random images. The search's time does not depend on content."""
    random, spent, signatures = np.random.default_rng(0), 0.0, []
    for _ in range(count):
        image = Image.fromarray(random.integers(256, size=(SIDE, SIDE), dtype=np.uint8))
        start = time.process_time()
        signatures.append(signature(image))
        spent += time.process_time() - start
    start = time.process_time()
    CopyFinder(signatures).copies(signatures)
    return spent + time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("iu", type=Path)
    parser.add_argument("--scale", type=int)
    options = parser.parse_args()
    films, atlas = sorted(options.iu.rglob("*.png")), Path(os.environ["LIKECASE_TEST_DATA"], "atlas")
    slides = pd.read_csv(atlas / "cases.csv")
    table = {
        "IU": measure(films, [path.name.partition("_")[0] for path in films], slice(5, None, 15)),
        "atlas": measure([atlas / name for name in slides["image"]], slides["patient_id"].tolist(), slice(None)),
    }
    print(pd.DataFrame(table).round(3))
    if options.scale:
        print(f"{options.scale:,} images: {seconds_at(options.scale):.0f} CPU seconds")


if __name__ == "__main__":
    main()
