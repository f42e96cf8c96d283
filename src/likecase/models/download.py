"""Downloads by address, and the folder that keeps them."""

import errno
import os
import re
from pathlib import Path
from typing import Any

from likecase.core.errors import UserError

RETRIES = 3
PROXY_SIGN_IN = "your proxy wants you to sign in (HTTP 407). Check HTTPS_PROXY."
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
NOT_WRITABLE = (*NO_ROOM, errno.EROFS, errno.ENOTDIR, errno.EEXIST)
# Nothing, markup, JSON or words. A checkpoint or an archive that starts so by chance has a NUL byte soon after.
WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(([<{]|\w+:? )[^\0]*)?")


def default_cache() -> Path:
    """The folder of downloaded models and of the metrics' environments."""
    import pooch

    return Path(os.environ.get("LIKECASE_CACHE") or pooch.os_cache("likecase")).expanduser().absolute()


def download(url: str, file: Path) -> Path:
    """Brings `url` to `file`, unless it is there. A failure that may pass is retried, and a web page is never kept."""
    import pooch

    source = pooch.Pooch(file.parent, "", {file.name: None}, {file.name: url}, retry_if_failed=RETRIES)
    try:
        if file.exists() and _is_web_page(file):
            file.unlink()
        return Path(source.fetch(file.name, downloader=_attempt))
    except OSError as error:
        if error.errno in NOT_WRITABLE or isinstance(error, PermissionError):
            raise UserError(f"{file.parent} cannot take it ({error.strerror or 'no permission to write'}).") from error
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise UserError(f"the download failed {RETRIES + 1} times ({cause}). Try again later.") from error


def _attempt(url: str, file: str, source: Any) -> None:
    """Downloads once. Pooch tries again after a network's error, and not after a `UserError`."""
    import pooch

    try:
        pooch.HTTPDownloader(progressbar=True, chunk_size=2**20, timeout=60)(url, file, source)
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status == 407:
            raise UserError(PROXY_SIGN_IN) from error
        if status in (401, 403, 404, 410):
            raise UserError(f"the server refused it (HTTP {status}). Check the address.") from error
        raise
    if _is_web_page(Path(file)):
        raise UserError(
            "the address gave a web page or a message, perhaps a proxy's or a sign-in page, and not the file."
        )


def _is_web_page(file: Path) -> bool:
    with file.open("rb") as opened:
        return bool(WEB_PAGE.fullmatch(opened.read(1024)))
