from likecase.artefacts.job import Job
from likecase.artefacts.ranks import on_ranks
from likecase.cohort.store import read_cases, select_cases
from likecase.cohort.trained_on import write_trained_on
from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.training import Alignment
from likecase.generation.evidence import gather_evidence
from likecase.models.feature_cache import FeatureCache
from likecase.training.align import align_projector


@on_ranks
def main(job: Job) -> None:
    cases = read_cases(job.parent("cohort"))
    train, val = (select_cases(cases, **job.settings["cases"][split]) for split in ("train", "val"))
    align_projector(
        job.setting("generator", GeneratorSpec),
        gather_evidence(train, None, 0, None),
        gather_evidence(val, None, 0, None),
        job.setting("alignment", Alignment),
        job.setting("decoding", Decoding),
        job.out,
        scratch=job.scratch,
        cache=FeatureCache(job.cache),
        micro_batch=job.context["micro_batch"],
        workers=job.threads,
    )
    write_trained_on(job.out, train)
