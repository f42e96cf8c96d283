import pandas as pd

from likecase.core.spreadsheets import escape_formulas
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    tables = []
    for key, point in job.settings["points"].items():
        cases = job.cases(f"cohort:{key}")[["case_id", "split"]]
        tables.append(cases.assign(**({"split": "test"} if point["queries"] == "all" else {}), **point["swept"]))
    escape_formulas(pd.concat(tables).drop_duplicates()).to_csv(
        job.out / "splits.csv", index=False, lineterminator="\n"
    )
