"""Unpacking a tar archive. It uses the standard library alone, since the clinical worker runs it too."""

import shutil
import tarfile
from pathlib import Path


def untar(archive: Path, folder: Path) -> None:
    """Writes the archive's plain files under `folder`, without their owners and modes.

    `extractall` is safe only with its `filter`, which Python lacks before 3.11.4, and so on Debian 12.
    """
    with tarfile.open(archive) as tar:
        for member in tar:
            if not member.isfile() or not (content := tar.extractfile(member)):
                continue
            name = Path(member.name.lstrip("/"))
            if ".." in name.parts:
                raise tarfile.TarError("it names a file outside its own folder")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("wb") as file:
                shutil.copyfileobj(content, file)
