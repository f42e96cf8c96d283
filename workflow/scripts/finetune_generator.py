from likecase.artefacts.job import Job
from likecase.artefacts.ranks import on_ranks
from likecase.cohort.store import read_cases, select_cases
from likecase.cohort.trained_on import write_trained_on
from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.training import FineTuning
from likecase.generation.evidence import gather_evidence
from likecase.models.feature_cache import FeatureCache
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
    write_trained_on(job.out, train)
