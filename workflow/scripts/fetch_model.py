from likecase.artefacts.job import Job
from likecase.config.base import Weights
from likecase.core.files import write_json
from likecase.models.weights import fetch


def main(job: Job) -> None:
    named = {key: value for key, value in job.settings.items() if key != "hashes"}
    fetched = fetch(Weights(**named, advice=job.context["advice"]))
    job.notes |= {"revision": fetched["weights"].get("revision"), "sha256": fetched.get("sha256")}
    write_json(job.out / "model.json", fetched)
