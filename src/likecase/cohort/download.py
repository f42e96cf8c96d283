"""IU X-ray from Open-i (Demner-Fushman et al. 2016, CC BY-NC-ND 4.0)."""

import tarfile
from pathlib import Path

from likecase.config.datasets import Dataset
from likecase.core.errors import UserError
from likecase.models.download import download

ARCHIVES = ("NLMCXR_reports.tgz", "NLMCXR_png.tgz")


def download_openi(dataset: Dataset, out: Path) -> None:
    """Leaves the two archives in `out`, where the reader takes them as they are."""
    for name in ARCHIVES:
        url = f"{dataset.download_from.rstrip('/')}/{name}"
        remedy = f"Download {' and '.join(ARCHIVES)} into one folder yourself, and set the data set's `path` to it."
        try:
            download(url, out / name)
        except UserError as error:
            raise UserError(f"Cannot download {url}: {error} {remedy}") from error
        if not tarfile.is_tarfile(out / name):
            (out / name).unlink()
            raise UserError(f"{url} gave something other than an archive, perhaps a proxy's page. {remedy}")
