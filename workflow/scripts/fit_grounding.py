from likecase.config.datasets import Declared
from likecase.config.grounding import Grounding
from likecase.consensus.fit import fit_consensus
from likecase.embeddings.store import read_embeddings
from likecase.engine.jobs.job import Job
from likecase.grounding.fit import fit_grounding


def main(job: Job) -> None:
    cases = job.cases()
    embeddings = read_embeddings(job.parent("embeddings"), cases["case_id"])
    fitted, held_out = fit_consensus(
        cases,
        embeddings,
        job.parent("index"),
        job.out,
        job.setting("grounding", Grounding),
        whole=job.settings["whole"],
        declared=job.setting("declared", Declared),
    )
    fit_grounding(fitted, held_out, job.out)
