from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases
from likecase.config.grounding import Grounding
from likecase.embeddings.store import read_embeddings
from likecase.grounding.fit import fit_grounding


def main(job: Job) -> None:
    cases = read_cases(job.parent("cohort"))
    embeddings = read_embeddings(job.parent("embeddings"), cases["case_id"])
    fit_grounding(cases, embeddings, job.out, job.setting("grounding", Grounding), whole=job.settings["whole"])
