from likecase.cohort.store import read_cases
from likecase.jobs.job import Job
from likecase.records import read_drafts
from likecase.systems import DRAFTS, write_systems


def main(job: Job) -> None:
    # Drafts outlive a move of the raw data, so their image paths are taken from the current cohort.
    images = read_cases(job.parent("cohort")).set_index("case_id")["image"].to_dict()
    systems = []
    for key in job.settings["systems"]:
        protocol, _, system = key.partition("/")
        names = {"system": system, "protocol": protocol}
        drafts = read_drafts(job.parent(f"system:{key}") / DRAFTS)
        systems.append([draft.model_copy(update=names | {"image": images[draft.case_id]}) for draft in drafts])
    write_systems(job.out, systems)
