from likecase.config.base import Weights
from likecase.core.files import write_json
from likecase.engine.jobs.job import Job
from likecase.engine.planning.frozen import frozen_plan
from likecase.models.preflight import check_copy, check_libraries, uses_of
from likecase.models.weights import fetch, locate_fetched


def main(job: Job) -> None:
    named = {key: value for key, value in job.settings.items() if key != "hashes"}
    weights = Weights(**named, advice=job.context["advice"])
    uses = uses_of(job.record.folder, frozen_plan().jobs.values())
    check_libraries(weights, uses)
    fetched = fetch(weights)
    check_copy(weights, uses, locate_fetched(fetched))
    job.notes |= {"revision": fetched["weights"].get("revision"), "sha256": fetched.get("sha256")}
    write_json(job.out / "model.json", fetched)
