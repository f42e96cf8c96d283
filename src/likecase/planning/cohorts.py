"""Plans each data set's cohort, through which raw data enters every fingerprint."""

from dataclasses import dataclass
from pathlib import Path

from likecase.artefacts.models import hash_tree, memo_for
from likecase.artefacts.record import Parent, records_in
from likecase.artefacts.spec import FOLDERS, RESULTS
from likecase.config.datasets import Dataset
from likecase.core.errors import UserError
from likecase.core.hashing import digest
from likecase.planning.graph import FINGERPRINT_LENGTH, Graph

UNPACKED = RESULTS / "cache/unpacked"


@dataclass(frozen=True)
class Cohort:
    """One artefact under four keys, so that each stage depends only on the part that it reads.

    But for `job`, they are digests of the finished cohort. Moving the data, saving a table another way or editing a
    reader therefore reruns nothing costly unless the cases come out different.
    """

    name: str
    job: Parent
    images: Parent
    train: Parent
    cases: Parent
    splits: list[str] | None
    """Those that hold a case. None until the cohort is built; until then all keys are the job's own."""

    @property
    def settled(self) -> bool:
        return self.splits is not None

    def require(self, split: str) -> None:
        if self.splits is not None and split not in ("all", *self.splits):
            raise UserError(
                f"no case of `{self.name}` is in the split `{split}`. Add patients, try another "
                f"`datasets.{self.name}.seed`, or give a table a `split` column."
            )


def plan_cohort(graph: Graph, name: str, dataset: Dataset, *, walk: bool) -> Cohort:
    settings = {"dataset": dataset.model_dump(mode="json", exclude={"fixed"})}
    raw = None
    if dataset.phantoms:
        drawing = {"format": dataset.format, "phantoms": dataset.phantoms, "seed": dataset.seed}
        raw = graph.add("draw_phantoms", name, drawing)
    elif dataset.path is None:
        raw = graph.add("download_openi", name, settings)
    root = (RESULTS / raw.folder if raw else Path(str(dataset.path)).expanduser()).absolute()
    settings["dataset"]["path"] = None if raw else str(root)
    walked = _digest_raw_files(name, dataset, root) if walk and not raw and not dataset.fixed else _last_walk(root)
    context = {"root": str(root), "memo": str(memo_for(RESULTS, root)), "unpacked": str(UNPACKED.absolute())}
    # The cohort holds absolute paths, some of them into the results folder.
    place = {"raw_files": walked, "results_folder": str(RESULTS.absolute())}
    job = graph.add("build_cohort", name, settings | place, {"raw": raw}, context=context)
    record = graph.plan.current(graph.plan.jobs[job.folder])
    keys = record.notes["digests"] if record else dict.fromkeys(("images", "train", "cases"), job.key)
    parts = {part: Parent(folder=job.folder, key=key[:FINGERPRINT_LENGTH]) for part, key in keys.items()}
    return Cohort(
        name, job, parts["images"], parts["train"], parts["cases"], record.notes["splits"] if record else None
    )


def _digest_raw_files(name: str, dataset: Dataset, root: Path) -> str:
    from likecase.cohort.sources import raw_files

    try:
        return digest(hash_tree(RESULTS, root, raw_files(dataset, root, UNPACKED.absolute())))
    except UserError as error:
        raise UserError(f"datasets.{name}: {error}") from error


def _last_walk(root: Path) -> str | None:
    """A fixed data set is as it was last seen, not as it was when it was last marked fixed."""
    own = [record for record in records_in(RESULTS / FOLDERS["build_cohort"]) if record.context["root"] == str(root)]
    return max(own, key=lambda record: record.started).settings["raw_files"] if own else None
