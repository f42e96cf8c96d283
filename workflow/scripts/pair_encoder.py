from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases
from likecase.config.encoders import PairedEncoder
from likecase.embeddings.store import read_embeddings
from likecase.training.pairing import train_heads


def main(job: Job) -> None:
    cases = read_cases(job.parent("cohort"))
    embeddings = read_embeddings(job.parent("embeddings"), cases["case_id"].tolist())
    train_heads(job.setting("encoder", PairedEncoder), cases, embeddings, job.out)
