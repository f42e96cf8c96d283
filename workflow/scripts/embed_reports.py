import numpy as np

from likecase.config.base import Weights
from likecase.core.files import write_json
from likecase.engine.jobs.job import Job
from likecase.records.store import read_systems
from likecase.scoring.metrics.cosine import embed_texts


def main(job: Job) -> None:
    texts = [text for drafts in read_systems(job.parent("systems")) for d in drafts for text in (d.text, d.reference)]
    vectors = embed_texts(texts, job.setting("cosine_model", Weights))
    write_json(job.out / "texts.json", list(vectors))
    np.save(job.out / "vectors.npy", np.stack(list(vectors.values())))
