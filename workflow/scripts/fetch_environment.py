from likecase.engine.jobs.job import Job
from likecase.scoring.clinical.environment import clinical_python


def main(job: Job) -> None:
    job.notes["python"] = str(clinical_python())
