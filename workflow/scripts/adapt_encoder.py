from likecase.artefacts.job import Job
from likecase.config.encoders import AdaptedEncoder
from likecase.training.adaptation import adapt_encoder


def main(job: Job) -> None:
    spec, cases = job.setting("encoder", AdaptedEncoder), job.cases()
    adapt_encoder(spec, cases, job.parent_if_any("trained"), job.out, scratch=job.scratch, workers=job.threads)
