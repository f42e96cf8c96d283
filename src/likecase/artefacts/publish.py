"""Copying an artefact's files to the fixed paths that users read."""

import shutil
from pathlib import Path

from likecase.artefacts.record import files_in, read_record
from likecase.artefacts.spec import FOLDERS, RESULTS, Spec
from likecase.core.files import atomic_write


def publish(source: Path, spec: Spec, to: str, main: str | None) -> list[str]:
    """Copies into the folder `to`; files whose stem is `main` become `to` plus their suffix. Returns the paths."""
    places = {
        name: f"{to}{Path(name).suffix}" if Path(name).stem == main else f"{to}/{name}" for name in files_in(source)
    }
    # Earlier records go first, so that a kill never leaves one vouching for files that were since replaced.
    for folder in (RESULTS / FOLDERS[spec.rule]).glob("[!.]*/"):
        earlier = read_record(folder)
        if earlier and earlier.settings["to"] == to and earlier.folder != spec.folder:
            for place in earlier.published.keys() - places.values():
                (RESULTS / place).unlink(missing_ok=True)
            shutil.rmtree(folder)
    for name, place in places.items():
        with atomic_write(RESULTS / place) as temporary:
            shutil.copyfile(source / name, temporary)
    return list(places.values())
