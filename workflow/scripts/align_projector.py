from likecase.cohort.store import blank_evidence, select_cases
from likecase.config.training import Alignment
from likecase.engine.jobs.job import Job
from likecase.engine.jobs.ranks import on_ranks
from likecase.engine.jobs.training_run import training_run
from likecase.training.generator import train_generator


@on_ranks
def main(job: Job) -> None:
    cases = job.cases()
    train, val = (select_cases(cases, **job.settings["cases"][split]) for split in ("train", "val"))
    train_generator(training_run(job), blank_evidence(train), blank_evidence(val), job.setting("alignment", Alignment))
