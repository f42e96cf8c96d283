from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases
from likecase.config.encoders import AdaptedEncoder
from likecase.training.adaptation import adapt_encoder


def main(job: Job) -> None:
    spec, cases = job.setting("encoder", AdaptedEncoder), read_cases(job.parent("cohort"))
    adapt_encoder(spec, cases, job.parent_if_any("trained"), job.out, scratch=job.scratch, workers=job.threads)
