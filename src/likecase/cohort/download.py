"""IU X-ray from Open-i (Demner-Fushman et al. 2016, CC BY-NC-ND 4.0)."""

import tarfile
from pathlib import Path

import pooch

from likecase.config.datasets import Dataset
from likecase.core.errors import UserError

ARCHIVES = ("NLMCXR_reports.tgz", "NLMCXR_png.tgz")


def download_openi(dataset: Dataset, out: Path) -> None:
    """Leaves the two archives in `out`, where the reader takes them as they are."""
    for name in ARCHIVES:
        url = f"{dataset.download_from.rstrip('/')}/{name}"
        remedy = f"Download {' and '.join(ARCHIVES)} into one folder yourself, and set the data set's `path` to it."
        downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**20, timeout=60)
        try:
            pooch.retrieve(url, known_hash=None, fname=name, path=out, downloader=downloader)
        except OSError as error:
            raise UserError(f"Cannot download {url} ({error}). {remedy}") from error
        if not tarfile.is_tarfile(out / name):
            (out / name).unlink()
            raise UserError(f"{url} gave something other than an archive, perhaps a proxy's page. {remedy}")
