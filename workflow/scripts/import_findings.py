from pathlib import Path

from likecase.config.datasets import Declared
from likecase.core.hashing import require_content
from likecase.engine.jobs.job import Job
from likecase.probes.findings import import_findings
from likecase.retrieval.index import build_index
from likecase.retrieval.ranking import signatures


def main(job: Job) -> None:
    cases, path = job.cases(), Path(job.context["file"]).expanduser()
    probabilities = import_findings(path, cases, job.cases("scored"), job.out, job.setting("declared", Declared))
    require_content(str(path), job.settings["content"])
    build_index(cases[cases["split"] == "train"], signatures(probabilities), job.out)
    job.notes["ranked_by"] = "findings"
