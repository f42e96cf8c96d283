from likecase.cohort.build import build_cohort
from likecase.cohort.fields import field_digests
from likecase.cohort.parts import part_digests
from likecase.cohort.store import read_cases
from likecase.config.datasets import Dataset
from likecase.core.errors import UserError
from likecase.engine.artefacts.models import memo_for
from likecase.engine.jobs.job import Job
from likecase.engine.planning.sources import UNPACKED, digest_raw_files


def main(job: Job) -> None:
    dataset = job.setting("dataset", Dataset)
    root = (job.parent_if_any("raw") or dataset.root).absolute()
    build_cohort(
        dataset,
        root,
        job.out,
        memo=memo_for(job.results, root),
        cache=UNPACKED.absolute(),
        workers=job.threads,
        split_seed=job.settings.get("split_seed"),
    )
    planned = job.settings["raw_files"]
    if planned and planned != digest_raw_files(dataset, root, UNPACKED.absolute()):
        raise UserError(f"{root} has changed since the run looked at it. Run again (without `fixed: true`).")
    cases = read_cases(job.out)
    job.context["root"] = str(root)
    job.notes |= {"digests": part_digests(cases) | field_digests(job.out, cases), "splits": sorted(set(cases["split"]))}
