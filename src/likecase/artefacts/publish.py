"""Copies an artefact's files to the fixed paths that users read."""

import shutil
from pathlib import Path

from likecase.artefacts.record import RESULTS, Record, files_in, records_in
from likecase.core.files import atomic_write


def publish(source: Path, job: Record) -> list[str]:
    """Copies into the folder `to`, but a metric table beside it, under its name. Returns the paths."""
    to = job.settings["to"]
    places = {n: f"{to}{Path(n).suffix}" if n.startswith("metrics.") else f"{to}/{n}" for n in files_in(source)}
    # Earlier records go first, so that a kill never leaves one vouching for files that were since replaced.
    for earlier in records_in((RESULTS / job.folder).parent):
        if earlier.settings["to"] == to:
            for place in earlier.published.keys() - places.values():
                (RESULTS / place).unlink(missing_ok=True)
            shutil.rmtree(RESULTS / earlier.folder)
    for name, place in places.items():
        with atomic_write(RESULTS / place) as temporary:
            shutil.copyfile(source / name, temporary)
    return list(places.values())
