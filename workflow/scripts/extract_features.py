from functools import partial

from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases
from likecase.config.encoders import EncoderSpec
from likecase.embeddings.extract import extract_features
from likecase.embeddings.store import write_embeddings
from likecase.encoders.load import load_encoder
from likecase.models.feature_cache import FeatureCache


def main(job: Job) -> None:
    cases = read_cases(job.parent("cohort")).iloc[job.shard]
    if cases.empty:
        return
    cache = FeatureCache(job.cache)
    job.notes["images_encoded"] = len(cache.missing(cases["image_hash"]))
    load = partial(load_encoder, job.setting("encoder", EncoderSpec), job.parent_if_any("trained"))
    extract_features(cases, load, cache, batch_size=job.context["batch_size"], workers=job.threads)
    write_embeddings(job.out, cases["case_id"].tolist(), cache.get(cases["image_hash"].tolist()))
