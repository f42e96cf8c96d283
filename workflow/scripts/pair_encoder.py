from likecase.cohort.store import read_cases
from likecase.config.encoders import PairedEncoder
from likecase.embeddings.store import read_embeddings
from likecase.encoders.pairing import train_heads
from likecase.jobs.job import Job


def main(job: Job) -> None:
    cases = read_cases(job.parent("cohort"))
    embeddings = read_embeddings(job.parent("embeddings"), cases["case_id"].tolist())
    train_heads(job.setting("encoder", PairedEncoder), cases, embeddings, job.out)
