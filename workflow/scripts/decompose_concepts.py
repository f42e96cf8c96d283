from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases
from likecase.concepts.decompose import decompose
from likecase.concepts.vocabulary import read_vocabulary
from likecase.config.encoders import EncoderSpec
from likecase.embeddings.store import read_embeddings
from likecase.encoders.load import load_encoder


def main(job: Job) -> None:
    cases, vocabulary = read_cases(job.parent("cohort")), read_vocabulary(job.parent("vocabulary"))
    images = read_embeddings(job.parent("embeddings"), cases["case_id"].tolist())
    texts = load_encoder(job.setting("encoder", EncoderSpec), job.parent_if_any("trained")).embed_texts(vocabulary)
    decompose(cases, images, vocabulary, texts.numpy(force=True), job.settings["concepts"]["lambda"], job.out)
