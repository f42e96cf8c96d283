"""Describes a job that trains a generator in the words of `training`."""

from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.strategies import Strategy
from likecase.engine.jobs.job import Job
from likecase.engine.jobs.ranks import training_options
from likecase.models.feature_cache import FeatureCache
from likecase.training.generator import TrainingRun


def training_run(job: Job) -> TrainingRun:
    return TrainingRun(
        job.setting("generator", GeneratorSpec),
        job.setting("strategy", Strategy),
        job.setting("decoding", Decoding),
        job.out,
        job.scratch,
        FeatureCache(job.cache),
        training_options(job),
    )
