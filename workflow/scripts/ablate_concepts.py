from likecase.concepts.affirmed import bigram_reader
from likecase.concepts.vocabulary import read_vocabulary
from likecase.config.concepts import Ablation
from likecase.config.encoders import EncoderSpec
from likecase.embeddings.store import read_embeddings
from likecase.encoders.load import load_encoder
from likecase.engine.jobs.job import Job
from likecase.scoring.ablation import run_ablation


def main(job: Job) -> None:
    cases, vocabulary = job.cases(), read_vocabulary(job.parent("vocabulary"))
    images = read_embeddings(job.parent("embeddings"), cases["case_id"].tolist())
    texts = load_encoder(job.setting("encoder", EncoderSpec), job.parent_if_any("trained")).embed_texts(vocabulary)
    grid = job.setting("ablation", Ablation)
    bigrams = bigram_reader(job.settings["mentions"])
    run_ablation(cases, images, vocabulary, texts.numpy(force=True), grid, job.settings["seed"], job.out, bigrams)
