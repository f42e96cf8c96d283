import pandas as pd

from likecase.concepts.decompose import Decomposer, decompose
from likecase.concepts.vocabulary import read_vocabulary
from likecase.config.encoders import EncoderSpec
from likecase.embeddings.store import read_embeddings
from likecase.encoders.load import load_encoder
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    cases, vocabulary = job.cases(), read_vocabulary(job.parent("vocabulary"))
    images = read_embeddings(job.parent("embeddings"), cases["case_id"].tolist())
    texts = load_encoder(job.setting("encoder", EncoderSpec), job.parent_if_any("trained")).embed_texts(vocabulary)
    decompose(cases, images, vocabulary, texts.numpy(force=True), job.settings["concepts"]["lambda"], job.out)


def apply(job: Job, queries: pd.DataFrame, top: int) -> list[list[str]]:
    return job.once(Decomposer, job.out).top_concepts(job.values("embeddings", read_embeddings, queries), top)
