from likecase.config.encoders import AdaptedEncoder
from likecase.engine.jobs.job import Job
from likecase.training.adaptation import adapt_encoder
from likecase.training.step import Options


def main(job: Job) -> None:
    spec, cases = job.setting("encoder", AdaptedEncoder), job.cases()
    options = Options(save_seconds=job.context["save_seconds"], workers=job.threads)
    adapt_encoder(spec, cases, job.parent_if_any("trained"), job.out, scratch=job.scratch, options=options)
