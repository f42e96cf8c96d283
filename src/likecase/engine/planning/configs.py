"""Remembers the config files that have run in a results folder, so that `prune` can ask each what it needs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from likecase.config.load import layered, read_config, resolve
from likecase.config.root import Config
from likecase.core.errors import UserError
from likecase.core.files import read_json, write_json
from likecase.core.hashing import digest
from likecase.engine.artefacts.record import RESULTS

FOLDER = RESULTS / "runs/configs"


def remember_config(preset: str | None, files: Sequence[Path]) -> None:
    """Notes these files, unless they are no valid config by themselves, as those of a larger workflow are not."""
    source = [preset, [str(file).removeprefix(f"{Path.cwd()}/") for file in files]]
    note = FOLDER / f"{digest(source)[:12]}.json"
    if note.exists() or not RESULTS.exists() or any(".snakemake" in file.parts for file in files):
        return
    with suppress(UserError):
        resolve(layered(preset, files))
        write_json(note, source)


def known_configs(*, all_of_them: bool) -> Iterator[Config]:
    """Yields each config as it reads today, and ./config.yaml. One whose files are gone is refused or passed over."""
    sources = [read_json(note) for note in sorted(FOLDER.glob("*.json"))]
    own = Path("config.yaml")
    if own.exists() and "experiments" in read_config(own) and not any(str(own) in names for _, names in sources):
        sources.append([None, [str(own)]])
    for preset, names in sources:
        if all(Path(name).exists() for name in names):
            try:
                yield resolve(layered(preset, map(Path, names)))
            except UserError as error:
                raise UserError(f"Cannot tell what {' '.join(names)} needs. {error}") from error
        elif all_of_them:
            note = FOLDER / f"{digest([preset, names])[:12]}.json"
            raise UserError(
                f"{' '.join(names)} has run here and is gone, so what it needs is unknown. Run it under its new name "
                f"if it has one, and delete {note}."
            )
