from likecase.artefacts.job import Job
from likecase.embeddings.gather import gather_embeddings


def main(job: Job) -> None:
    gather_embeddings(job.parents("shard").values(), job.out)
