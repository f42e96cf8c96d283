from likecase.cohort.seen import write_seen
from likecase.cohort.store import read_cases, select_cases
from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.training import FineTuning
from likecase.evidence import gather_evidence
from likecase.features import FeatureCache
from likecase.jobs.job import Job
from likecase.jobs.ranks import on_ranks
from likecase.training.finetune import finetune


@on_ranks
def main(job: Job) -> None:
    cases = read_cases(job.parent("cohort"))
    train, val = (select_cases(cases, **job.settings["cases"][split]) for split in ("train", "val"))
    concepts, top = job.parent_if_any("concepts"), job.settings["concepts"]["top"]
    finetune(
        job.setting("generator", GeneratorSpec),
        job.parent_if_any("aligned"),
        gather_evidence(train, concepts, top, job.parent_if_any("neighbours:train")),
        gather_evidence(val, concepts, top, job.parent_if_any("neighbours:val")),
        job.settings["strategy"],
        job.setting("finetuning", FineTuning),
        job.setting("decoding", Decoding),
        job.out,
        scratch=job.scratch,
        cache=FeatureCache(job.cache),
        micro_batch=job.context["micro_batch"],
        workers=job.threads,
    )
    write_seen(job.out, train)
