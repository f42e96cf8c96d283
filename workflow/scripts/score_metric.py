import numpy as np

from likecase.engine.jobs.job import Job
from likecase.records import read_drafts
from likecase.records.store import DRAFTS
from likecase.scoring.metrics.run import score_cases
from likecase.scoring.metrics.scorer import Scorer


def main(job: Job) -> None:
    folders = job.parents("system")
    systems = [
        sorted(read_drafts(folders[place] / DRAFTS), key=lambda draft: draft.case_id)
        for place in sorted(folders, key=int)
    ]
    references = job.cases().set_index("case_id").loc[[draft.case_id for draft in systems[0]], "text"].tolist()
    texts = [[draft.text for draft in drafts] for drafts in systems]
    numbers = score_cases(job.context["metric"], job.setting("scorer", Scorer), texts, references)
    np.save(job.out / "numbers.npy", np.stack(numbers))
