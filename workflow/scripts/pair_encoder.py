from likecase.config.encoders import PairedEncoder
from likecase.embeddings.store import read_embeddings
from likecase.engine.jobs.job import Job
from likecase.training.pairing import train_heads


def main(job: Job) -> None:
    cases = job.cases()
    embeddings = read_embeddings(job.parent("embeddings"), cases["case_id"].tolist())
    train_heads(job.setting("encoder", PairedEncoder), cases, embeddings, job.out)
