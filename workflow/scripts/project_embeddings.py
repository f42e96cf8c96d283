from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases
from likecase.embeddings.store import read_embeddings, write_embeddings
from likecase.encoders.heads import project_embeddings


def main(job: Job) -> None:
    case_ids = read_cases(job.parent("cohort"))["case_id"].tolist()
    embeddings = read_embeddings(job.parent("embeddings"), case_ids)
    write_embeddings(job.out, case_ids, project_embeddings(embeddings, job.parent("trained")))
