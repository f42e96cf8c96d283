from likecase.jobs.environment import clinical_python
from likecase.jobs.job import Job


def main(job: Job) -> None:
    job.notes["python"] = str(clinical_python())
