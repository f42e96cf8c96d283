import pandas as pd

from likecase.cohort.fields import ATTRIBUTES
from likecase.cohort.store import read_cases, select_cases
from likecase.cohort.view_names import view_keys
from likecase.config.datasets import Declared
from likecase.engine.jobs.job import Job
from likecase.scoring.levels import as_levels, normal_levels


def main(job: Job) -> None:
    cases = select_cases(read_cases(job.parent("cohort")), **job.settings["cases"]).set_index("case_id")
    stored = job.parent("cohort") / ATTRIBUTES
    known = (pd.read_parquet(stored) if stored.exists() else pd.DataFrame()).reindex(cases.index)
    if "view" in cases and "view" not in known:
        known["view"] = view_keys(cases["view"])
    if "normal" in job.settings["subgroups"] and "normal" not in known:
        known["normal"] = normal_levels(cases["text"], job.setting("declared", Declared))
    known = known.reindex(columns=list(job.settings["subgroups"]), fill_value="")
    levels = {name: as_levels(name, known[name], cuts) for name, cuts in job.settings["subgroups"].items()}
    pd.DataFrame(levels).to_parquet(job.out / "levels.parquet")
