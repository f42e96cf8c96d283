from functools import cache

from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases
from likecase.config.retrieval import Exclude
from likecase.embeddings.store import read_embeddings
from likecase.grounding.grounder import Grounder
from likecase.records import read_drafts
from likecase.records.store import DRAFTS, write_systems
from likecase.retrieval.store import read_neighbours


def main(job: Job) -> None:
    cases = read_cases(job.parent("cohort")).set_index("case_id", drop=False)
    grounder, systems = cache(Grounder), []
    for key, encoder in zip(job.settings["systems"], job.settings["encoders"], strict=True):
        protocol, _, system = key.partition("/")
        drafts = read_drafts(job.parent(f"system:{key}") / DRAFTS)
        queries = cases.loc[[draft.case_id for draft in drafts]].reset_index(drop=True)
        # Drafts outlive a move of the raw data, so their image paths are taken from the current cohort.
        for draft, image in zip(drafts, queries["image"], strict=True):
            draft.system, draft.protocol, draft.image = system, protocol, image
        if fitted := job.parent_if_any(f"grounding:{encoder}"):
            embeddings = read_embeddings(job.parent(f"embeddings:{encoder}"), queries["case_id"])
            found = read_neighbours(job.parent(f"neighbours:{encoder}/{protocol}"))
            neighbours = [found[draft.case_id] for draft in drafts]
            exclude: Exclude = "image" if protocol == "exclude-image" else "patient"
            drafts = grounder(fitted).check(drafts, queries, embeddings, neighbours, exclude)
        systems.append(drafts)
    write_systems(job.out, systems)
