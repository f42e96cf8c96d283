from likecase.cohort.store import blank_evidence, select_cases
from likecase.cohort.trained_on import write_trained_on
from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.strategies import Strategy
from likecase.config.training import Alignment
from likecase.engine.jobs.job import Job
from likecase.engine.jobs.ranks import on_ranks, training_options
from likecase.models.feature_cache import FeatureCache
from likecase.training.align import align_projector


@on_ranks
def main(job: Job) -> None:
    cases = job.cases()
    train, val = (select_cases(cases, **job.settings["cases"][split]) for split in ("train", "val"))
    align_projector(
        job.setting("generator", GeneratorSpec),
        blank_evidence(train),
        blank_evidence(val),
        job.setting("strategy", Strategy),
        job.setting("alignment", Alignment),
        job.setting("decoding", Decoding),
        job.out,
        scratch=job.scratch,
        cache=FeatureCache(job.cache),
        options=training_options(job),
    )
    write_trained_on(job.out, train)
