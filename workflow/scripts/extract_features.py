from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from likecase.config.encoders import EncoderSpec
from likecase.core.vectors import unit_rows
from likecase.embeddings.extract import extract_features
from likecase.embeddings.store import write_embeddings
from likecase.encoders.load import load_encoder
from likecase.engine.jobs.job import Job
from likecase.models.feature_cache import FeatureCache


def main(job: Job) -> None:
    cases, cache = job.cases().iloc[job.shard], FeatureCache(job.cache)
    job.notes["images_encoded"] = len(cache.missing(cases["image_hash"]))
    extract_features(cases, partial(_encoder, job), cache, batch_size=job.context["batch_size"], workers=job.threads)
    features = cache.get(cases["image_hash"].tolist()) if len(cases) else np.empty((0, 1))
    write_embeddings(job.out, cases["case_id"].tolist(), features)


def apply(job: Job, queries: pd.DataFrame) -> np.ndarray:
    images = zip(queries["image"], queries["image_hash"], strict=True)
    return unit_rows(np.concatenate([job.once(_features, job, *image) for image in images]))


def _encoder(job: Job) -> Any:
    return load_encoder(job.setting("encoder", EncoderSpec), job.parent_if_any("trained"), pack=True)


def _features(job: Job, image: str, image_hash: str) -> Any:
    """It takes the hash so that a file that changes between two calls is read again."""
    encoder = job.once(_encoder, job)
    return encoder.embed_pixels(encoder.read(image)[None]).numpy(force=True)
