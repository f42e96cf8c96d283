from likecase.embeddings.gather import gather_embeddings
from likecase.jobs.job import Job


def main(job: Job) -> None:
    gather_embeddings(job.parents("shard").values(), job.out)
