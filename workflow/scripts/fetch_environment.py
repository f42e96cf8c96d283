from likecase.engine.jobs.job import Job
from likecase.plugins.environment import Requirements, build_environment, installed_in


def main(job: Job) -> None:
    python = build_environment(job.setting("requirements", Requirements))
    job.notes |= {"python": str(python), "installed": installed_in(python)}
