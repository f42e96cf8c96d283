from likecase.config.datasets import Declared
from likecase.core.errors import UserError
from likecase.engine.jobs.job import Job
from likecase.findings.chest import decide_domain
from likecase.probes.findings import FEWEST_GROUPS, can_fit_probes


def main(job: Job) -> None:
    cases, declared = job.cases(), job.setting("declared", Declared)
    if can_fit_probes(cases, declared):
        return
    train = cases[cases["split"] == "train"]
    if (domain := decide_domain(train["text"], declared)).chest:
        need = f"at least {FEWEST_GROUPS} training patients and one validation case"
        found = f"it has {train['group_id'].nunique()} and {(cases['split'] == 'val').sum()}"
        remedy = "add cases"
    else:
        need, found = "English chest radiograph reports", domain.why
        remedy = "set the data set's `domain: chest` and `language: en` if that is what they are"
    raise UserError(
        "`retrieval.rank: findings` and a prompt with `{findings}`, such as that of the strategy `findings`, need an "
        f"archive of {need}, and {found}. Leave them out, or {remedy}."
    )
